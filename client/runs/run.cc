#include "client/runs/run.h"

#include <algorithm>
#include <filesystem>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "client/credentials/access.h"
#include "client/credentials/access_cache.h"
#include "client/runs/run_stream.h"
#include "client/runs/script_suggestions.h"
#include "client/workspace/output_folder.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "policy/languages.h"

namespace sandy::client {
namespace {

absl::Status CheckArguments(const std::vector<std::string>& args) {
  size_t bytes = 0;
  for (const std::string& arg : args) {
    if (ToValidUtf8(arg) != arg || absl::StrContains(arg, '\0')) {
      return absl::InvalidArgumentError(
          absl::StrCat("invalid argument ", Quote(arg), ": use UTF-8 text with no NUL"));
    }
    bytes += arg.size();
  }
  if (args.size() > kMaxArguments || bytes > kMaxArgumentBytes) {
    return absl::OutOfRangeError(absl::StrCat("the arguments are past the limit of ", kMaxArguments,
                                              ", or of ", kMaxArgumentBytes,
                                              " bytes in all; put the data in a file"));
  }
  return absl::OkStatus();
}

// UTF-16 text starts with a byte order mark or, most likely, an ASCII character and a NUL.
absl::Status CheckNotUtf16(absl::string_view name, const std::string& source) {
  const std::string first = source.substr(0, 2);
  if (first != "\xFF\xFE" && first != "\xFE\xFF" && !absl::StrContains(first, '\0'))
    return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(name, " is UTF-16; save it as UTF-8"));
}

absl::Status CheckSource(absl::string_view name, const std::string& source) {
  if (source.size() > kMaxScriptBytes) {
    return absl::OutOfRangeError(
        absl::StrCat(name, " has ", source.size(), " bytes, past the limit of ", kMaxScriptBytes));
  }
  RETURN_IF_ERROR(CheckNotUtf16(name, source));
  if (ToValidUtf8(source) == source) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(name, " is not UTF-8 text"));
}

absl::StatusOr<v1::StartRunRequest> StartRequest(const RunOptions& options) {
  RETURN_IF_ERROR(CheckArguments(options.args));
  if (!options.region.empty()) RETURN_IF_ERROR(Region::Parse(options.region).status());
  v1::StartRunRequest request;
  request.set_region(options.region);
  request.mutable_args()->Add(options.args.begin(), options.args.end());
  request.set_backend(ToValidUtf8(options.backend));
  if (options.mcp) *request.mutable_mcp() = *options.mcp;
  request.set_mcp_absence(ToValidUtf8(options.mcp_absence));
  request.set_timeout_ms(options.timeout_ms);
  request.set_detach(options.detach);
  return request;
}

// To bash, the byte order mark and the carriage returns that Windows editors save are parts of
// words.
std::string AsBashReadsIt(absl::string_view source) {
  return absl::StrReplaceAll(absl::StripPrefix(source, "\xEF\xBB\xBF"), {{"\r\n", "\n"}});
}

absl::Status AddFiles(const Snapshot& snapshot, v1::StartRunRequest& request) {
  // The type checker reads UTF-16, but bash and Python would report it as a puzzling syntax error.
  if (policy::LanguageOfScript(snapshot.script) != v1::TYPESCRIPT) {
    RETURN_IF_ERROR(CheckNotUtf16(Quote(snapshot.script), snapshot.files.at(snapshot.script)));
  }
  request.set_script(snapshot.script);
  for (const auto& [path, content] : snapshot.files) {
    v1::SourceFile& file = *request.add_files();
    file.set_path(path);
    file.set_content(policy::LanguageOfScript(path) == v1::SHELL ? AsBashReadsIt(content)
                                                                 : content);
  }
  return absl::OkStatus();
}

// The path to the scripts folder may contain symlinks, as a home folder's often does. The rest of
// `script` is resolved lexically; opening the resulting name then refuses any symlink.
absl::StatusOr<ScriptPath> NameScript(const SessionFolder& folder, const std::string& script) {
  namespace fs = std::filesystem;
  if (!absl::StrContains(script, '/')) return ScriptPath::Parse(script);
  std::error_code error;
  const fs::path absolute = fs::absolute(script, error).lexically_normal();
  fs::path ancestor;
  for (const fs::path& part : absolute.parent_path()) {
    ancestor /= part;
    if (fs::equivalent(ancestor, folder.scripts_path(), error)) {
      return ScriptPath::Parse(absolute.lexically_relative(ancestor).string());
    }
  }
  return ScriptPath::Parse(script);
}

// Truncates long output, and saves the full text in `folder` if there is one.
void Shorten(const SessionFolder* folder, std::string whereabouts, RunReport& report) {
  if (report.output.size() <= kInlineOutputBytes) return;
  if (folder != nullptr) {
    const absl::StatusOr<std::string> log = folder->WriteLog(report.run.id(), report.output);
    report.output_file = log.value_or("");
    whereabouts = log.ok() ? "the whole is in " + *log
                           : absl::StrCat(whereabouts, ": ", log.status().message());
  }
  report.uncut_output = std::move(report.output);
  report.output = CutMiddle(report.uncut_output, kInlineOutputBytes, Printable(whereabouts));
}

absl::StatusOr<RunReport> Submit(const Daemon& daemon, const Session* session,
                                 const RunOptions& options, const Access& access,
                                 const v1::StartRunRequest& request) {
  absl::StatusOr<RunReport> report = FollowRun(daemon, session, request, access.sources, options);
  if (options.cache != nullptr && (!report.ok() || MayHaveStaleCredentials(report->result()))) {
    options.cache->Clear();
  }
  if (report.ok()) return report;
  absl::Status error = SuggestScripts(daemon, request.snippet().cached(), report.status());
  if (absl::IsNotFound(error) && !access.own_profiles.empty()) {
    return absl::NotFoundError(absl::StrCat(error.message(), ". ", access.own_profiles));
  }
  return error;
}

void AddWarnings(const std::vector<std::string>& warnings, RunReport& report) {
  for (const std::string& warning : warnings) {
    if (std::ranges::count(report.warnings, warning) == 0) report.warnings.push_back(warning);
  }
}

absl::StatusOr<RunReport> SubmitWithOutput(const Daemon& daemon, const Session& session,
                                           const RunOptions& options, const Access& access,
                                           v1::StartRunRequest& request) {
  ASSIGN_OR_RETURN(const std::vector<std::string> warnings, OfferOutput(daemon, session, request));
  ASSIGN_OR_RETURN(RunReport report, Submit(daemon, &session, options, access, request));
  AddWarnings(session.warnings, report);
  AddWarnings(warnings, report);
  if (!report.detached) AddWarnings(CollectOutput(daemon, session), report);
  return report;
}

absl::StatusOr<RunReport> Run(const Daemon& daemon, const Session& session,
                              const Snapshot& snapshot, Lifetime lifetime,
                              const RunOptions& options, const Access& access,
                              v1::StartRunRequest& request) {
  ASSIGN_OR_RETURN(RunReport report, SubmitWithOutput(daemon, session, options, access, request));
  report.warnings.insert(report.warnings.begin(), snapshot.warnings.begin(),
                         snapshot.warnings.end());
  Shorten(lifetime == Lifetime::kKept ? &session.folder : nullptr, "the rest was not kept", report);
  if (lifetime == Lifetime::kKept) report.session_name = session.record.name();
  return report;
}

absl::StatusOr<RunReport> TrySnippet(const Daemon& daemon, const std::string& name,
                                     const v1::Snippet& snippet, const RunOptions& options,
                                     v1::StartRunRequest& request) {
  ASSIGN_OR_RETURN(request, StartRequest(options));
  RETURN_IF_ERROR(CheckSource("the code", snippet.code()));
  RETURN_IF_ERROR(CheckSource("the tests' code", snippet.tests()));
  *request.mutable_snippet() = snippet;
  std::optional<Session> session;
  if (!name.empty()) {
    ASSIGN_OR_RETURN(session, ResumeSession(daemon, name));
    request.set_session(name);
  }
  ASSIGN_OR_RETURN(const Access access, AddAccess(daemon, options, request));
  ASSIGN_OR_RETURN(RunReport report,
                   session ? SubmitWithOutput(daemon, *session, options, access, request)
                           : Submit(daemon, nullptr, options, access, request));
  Shorten(session ? &session->folder : nullptr,
          absl::StrCat("see `sandyctl exec status ", report.run.id(), "`"), report);
  report.session_name = name;
  return report;
}

absl::StatusOr<RunReport> TryInSession(const Daemon& daemon, const std::string& name,
                                       const std::string& script,
                                       const std::optional<std::string>& content,
                                       const RunOptions& options, v1::StartRunRequest& request) {
  ASSIGN_OR_RETURN(request, StartRequest(options));
  ASSIGN_OR_RETURN(const Session session, ResumeSession(daemon, name));
  request.set_session(name);
  ASSIGN_OR_RETURN(const ScriptPath path, NameScript(session.folder, script));
  ASSIGN_OR_RETURN(const UniqueFd scripts, session.folder.OpenScripts());
  ASSIGN_OR_RETURN(const Snapshot snapshot, SnapshotFolder(scripts.get(), path, content));
  RETURN_IF_ERROR(AddFiles(snapshot, request));
  ASSIGN_OR_RETURN(const Access access, AddAccess(daemon, options, request));
  if (content) RETURN_IF_ERROR(session.folder.WriteScript(path, *content));
  return Run(daemon, session, snapshot, Lifetime::kKept, options, access, request);
}

absl::Status CopyInto(const SessionFolder& folder, const Snapshot& snapshot) {
  for (const auto& [name, content] : snapshot.files) {
    ASSIGN_OR_RETURN(const ScriptPath path, ScriptPath::Parse(name));
    RETURN_IF_ERROR(folder.WriteScript(path, content));
  }
  return absl::OkStatus();
}

absl::StatusOr<RunReport> TryInNewSession(const Daemon& daemon, const Snapshot& snapshot,
                                          Lifetime lifetime, const RunOptions& options,
                                          v1::StartRunRequest& request) {
  ASSIGN_OR_RETURN(request, StartRequest(options));
  RETURN_IF_ERROR(AddFiles(snapshot, request));
  ASSIGN_OR_RETURN(const Access access, AddAccess(daemon, options, request));
  ASSIGN_OR_RETURN(const Session session, CreateSession(daemon, ""));
  const absl::Status copied = CopyInto(session.folder, snapshot);
  absl::StatusOr<RunReport> report =
      copied.ok() ? Run(daemon, session, snapshot, lifetime, options, access, request) : copied;
  if (report.ok() && lifetime == Lifetime::kKept) return report;

  request.clear_session();
  const absl::Status deleted = DeleteSession(daemon, session.record.name(), "").status();
  if (report.ok() && !deleted.ok()) {
    report->warnings.push_back(Message(Annotate(deleted, "delete " + session.record.name())));
  }
  return report;
}

// `request` holds as much as was learned before any failure.
RunReport Conclude(absl::StatusOr<RunReport> attempt, const v1::StartRunRequest& request) {
  if (attempt.ok()) return *std::move(attempt);
  RunReport report = NotStarted(attempt.status());
  report.session_name = request.session();
  report.run.set_region(request.region());
  return report;
}

}  // namespace

RunReport RunInSession(const Daemon& daemon, const std::string& session, const std::string& script,
                       const std::optional<std::string>& content, const RunOptions& options) {
  v1::StartRunRequest request;
  return Conclude(TryInSession(daemon, session, script, content, options, request), request);
}

RunReport RunSnippet(const Daemon& daemon, const std::string& session, const v1::Snippet& snippet,
                     const RunOptions& options) {
  v1::StartRunRequest request;
  return Conclude(TrySnippet(daemon, session, snippet, options, request), request);
}

RunReport RunCommand(const Daemon& daemon, const std::string& session, const std::string& command,
                     const RunOptions& options) {
  v1::Snippet snippet;
  snippet.set_language(policy::LanguageName(v1::SHELL));
  snippet.set_code(command);
  return RunSnippet(daemon, session, snippet, options);
}

RunReport RunInNewSession(const Daemon& daemon, const Snapshot& snapshot, Lifetime lifetime,
                          const RunOptions& options) {
  v1::StartRunRequest request;
  return Conclude(TryInNewSession(daemon, snapshot, lifetime, options, request), request);
}

}  // namespace sandy::client
