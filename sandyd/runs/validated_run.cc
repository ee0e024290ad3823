#include "sandyd/runs/validated_run.h"

#include <algorithm>
#include <climits>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "policy/languages.h"
#include "policy/policy.h"

namespace sandy {
namespace {

absl::Status TooBig(absl::string_view what, size_t limit, absl::string_view unit) {
  return absl::OutOfRangeError(absl::StrCat(what, " exceeds the limit of ", limit, " ", unit));
}

absl::StatusOr<FileSet> ParseSnapshot(const v1::StartRunRequest& request) {
  if (request.files().size() > int{kMaxSnapshotFiles}) {
    return TooBig("the scripts folder", kMaxSnapshotFiles, "files");
  }
  FileSet files;
  size_t total = 0;
  for (const v1::SourceFile& file : request.files()) {
    ASSIGN_OR_RETURN(const ScriptPath path, ScriptPath::Parse(file.path()));
    const size_t size = file.content().size();
    if (size > kMaxScriptBytes) return TooBig(Quote(path.str()), kMaxScriptBytes, "bytes");
    total += size;
    if (total > kMaxSnapshotBytes) return TooBig("the scripts folder", kMaxSnapshotBytes, "bytes");
    if (!files.emplace(path.str(), file.content()).second) {
      return absl::InvalidArgumentError(Quote(path.str()) + " was sent twice");
    }
  }
  for (const auto& [path, content] : files) {
    for (std::string folder = DirName(path); !folder.empty(); folder = DirName(folder)) {
      if (files.contains(folder)) {
        return absl::InvalidArgumentError(Quote(folder) + " is both a file and a folder");
      }
    }
  }
  return files;
}

absl::StatusOr<ScriptPath> ParseScript(const std::string& name, const FileSet& files) {
  ASSIGN_OR_RETURN(ScriptPath script, ScriptPath::Parse(name));
  const std::string& path = script.str();
  if (!files.contains(path)) {
    return absl::NotFoundError(Quote(path) + " is not in the session's scripts folder");
  }
  return script;
}

absl::Status CheckArguments(const v1::StartRunRequest& request) {
  if (request.args().size() > int{kMaxArguments}) return TooBig("args", kMaxArguments, "entries");
  size_t total = 0;
  for (const std::string& argument : request.args()) {
    if (absl::StrContains(argument, '\0')) {
      return absl::InvalidArgumentError("an argument cannot contain a NUL character");
    }
    total += argument.size();
  }
  return total > kMaxArgumentBytes ? TooBig("args", kMaxArgumentBytes, "bytes") : absl::OkStatus();
}

absl::Status CheckOutputPath(const std::string& path) {
  if (absl::StartsWith(path, "/") && path.size() < PATH_MAX && !absl::StrContains(path, '\0')) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("the output folder " + Quote(path) +
                                    " is not an absolute path");
}

absl::Status Refuse(const v1::Grant& grant, absl::string_view what, absl::string_view line) {
  return absl::PermissionDeniedError(absl::StrCat("grant \"", grant.name(), "\" ", what,
                                                  "; an operator can allow it with: ", line));
}

absl::StatusOr<const Runtime*> ChooseRuntime(const v1::StartRunRequest& request,
                                             const v1::Grant& grant) {
  const std::string& named = request.snippet().language();
  const std::optional<v1::Language> language = !request.has_snippet()
                                                   ? policy::LanguageOfScript(request.script())
                                               : named.empty() ? v1::TYPESCRIPT
                                                               : policy::LanguageFromName(named);
  if (!language) {
    return absl::InvalidArgumentError(
        request.has_snippet()
            ? "unknown language " + Quote(named) + ": use typescript or shell"
            : Quote(request.script()) + " is not a script: its name must end in .ts, .py or .sh");
  }
  if (policy::AllowsLanguage(grant, *language)) return &Runtime::For(*language);
  return Refuse(grant, "does not allow the language " + policy::LanguageName(*language),
                "languages: " + v1::Language_Name(*language));
}

absl::StatusOr<v1::Backend> ChooseBackend(const std::string& name, const v1::Grant& grant) {
  if (name.empty() && !grant.backends().empty()) return grant.backends(0);
  const std::optional<v1::Backend> backend =
      name.empty() ? v1::NATIVE : policy::BackendFromName(name);
  if (!backend) {
    return absl::InvalidArgumentError("unknown back end " + Quote(name) +
                                      ": use native, docker or microvm");
  }
  if (std::ranges::count(grant.backends(), *backend) > 0) return *backend;
  return Refuse(grant, "does not allow the " + policy::BackendName(*backend) + " back end",
                "backends: " + v1::Backend_Name(*backend));
}

absl::StatusOr<absl::Duration> ChooseTimeout(uint64_t asked_ms, const v1::Grant& grant) {
  const uint64_t most_seconds = grant.limits().timeout_seconds();
  if (asked_ms == 0) return absl::Seconds(most_seconds);
  if (asked_ms <= most_seconds * 1000) return absl::Milliseconds(asked_ms);
  return Refuse(grant, absl::StrCat("allows a timeout of at most ", most_seconds, " s"),
                absl::StrCat("limits { timeout_seconds: ", (asked_ms - 1) / 1000 + 1, " }"));
}

}  // namespace

absl::StatusOr<ValidatedRun> ValidatedRun::Parse(const v1::StartRunRequest& request,
                                                 const policy::Caller& caller,
                                                 const v1::Grant& grant, ScriptCache& cache) {
  std::optional<SessionName> session;
  std::optional<UserFolder> output;
  if (request.copied_output()) {
    if (request.has_output())
      return absl::InvalidArgumentError("give output or copied_output, not both");
    ASSIGN_OR_RETURN(session, SessionName::Parse(request.session()));
  } else if (!request.has_snippet() || !request.session().empty() || request.has_output()) {
    ASSIGN_OR_RETURN(session, SessionName::Parse(request.session()));
    RETURN_IF_ERROR(CheckOutputPath(request.output().path()));
    output = {request.output(), caller};
  }
  ASSIGN_OR_RETURN(FileSet files, ParseSnapshot(request));
  ASSIGN_OR_RETURN(const Runtime* const runtime, ChooseRuntime(request, grant));
  std::optional<ScriptPath> script;
  std::optional<ValidatedSnippet> snippet;
  if (!request.has_snippet()) {
    ASSIGN_OR_RETURN(script, ParseScript(request.script(), files));
  } else if (request.script().empty() && files.empty()) {
    RETURN_IF_ERROR(runtime->CheckSnippet(request.snippet()));
    ASSIGN_OR_RETURN(snippet, ValidatedSnippet::Parse(request.snippet(), caller.uid(), cache));
  } else {
    return absl::InvalidArgumentError("give a script with its files, or a snippet, not both");
  }
  RETURN_IF_ERROR(CheckArguments(request));
  ASSIGN_OR_RETURN(RunAccess access, RunAccess::Parse(request, grant));
  ASSIGN_OR_RETURN(const v1::Backend backend, ChooseBackend(request.backend(), grant));
  ASSIGN_OR_RETURN(absl::Duration timeout, ChooseTimeout(request.timeout_ms(), grant));
  if (snippet && request.timeout_ms() == 0) {
    timeout = std::min(timeout, runtime->DefaultSnippetTimeout());
  }
  std::string seed = session ? RandomHex(32) : "";
  return ValidatedRun{std::move(session),
                      std::move(script),
                      std::move(snippet),
                      runtime,
                      {request.args().begin(), request.args().end()},
                      {std::move(files), std::move(output)},
                      std::move(access),
                      timeout,
                      backend,
                      grant,
                      std::move(seed)};
}

const std::string& ValidatedRun::Code() const {
  return snippet ? snippet->code : workspace.scripts.at(script.value().str());
}

}  // namespace sandy
