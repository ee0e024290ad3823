#include "lib/client/run.h"

#include <sys/stat.h>

#include <filesystem>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/client/access.h"
#include "lib/client/run_stream.h"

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

absl::StatusOr<v1::StartRunRequest> StartRequest(const RunOptions& options) {
  RETURN_IF_ERROR(CheckArguments(options.args));
  if (!options.region.empty()) RETURN_IF_ERROR(Region::Parse(options.region).status());
  v1::StartRunRequest request;
  request.set_region(options.region);
  request.mutable_args()->Add(options.args.begin(), options.args.end());
  request.set_backend(ToValidUtf8(options.backend));
  request.set_timeout_ms(options.timeout_ms);
  return request;
}

absl::Status AddWorkspace(const Session& session, const Snapshot& snapshot,
                          v1::StartRunRequest& request) {
  request.set_session(session.record.name());
  request.set_script(snapshot.script);
  for (const auto& [path, content] : snapshot.files) {
    v1::SourceFile& file = *request.add_files();
    file.set_path(path);
    file.set_content(content);
  }
  ASSIGN_OR_RETURN(const UniqueFd output, session.folder.OpenOutput());
  struct stat info = {};
  RETURN_IF_ERROR(Sys(fstat(output.get(), &info), "stat the output folder"));
  request.mutable_output()->set_path(session.folder.output_path());
  request.mutable_output()->set_device(info.st_dev);
  request.mutable_output()->set_inode(info.st_ino);
  return absl::OkStatus();
}

// A path is turned into a name by its spelling alone; opening the name then refuses any symlink.
absl::StatusOr<ScriptPath> NameScript(const SessionFolder& folder, const std::string& script) {
  std::error_code error;
  const std::string absolute = std::filesystem::absolute(script, error).lexically_normal();
  absl::string_view inside = absolute;
  const bool is_path = absl::StrContains(script, '/') && !error &&
                       absl::ConsumePrefix(&inside, folder.scripts_path() + "/");
  return ScriptPath::Parse(is_path ? inside : script);
}

// Cuts long output, and keeps the whole in `folder` if there is one.
void Shorten(const SessionFolder* folder, RunReport& report) {
  if (report.output.size() <= kInlineOutputBytes) return;
  std::string whereabouts = "the rest was not kept";
  if (folder != nullptr) {
    const absl::StatusOr<std::string> log = folder->WriteLog(report.run_id, report.output);
    report.output_file = log.value_or("");
    whereabouts = log.ok() ? "the whole is in " + *log
                           : absl::StrCat(whereabouts, ": ", log.status().message());
  }
  report.output = CutMiddle(report.output, kInlineOutputBytes, Printable(whereabouts));
}

absl::StatusOr<RunReport> Submit(const Daemon& daemon, const Session& session,
                                 const RunOptions& options, Access& access,
                                 v1::StartRunRequest& request) {
  absl::StatusOr<RunReport> report = FollowRun(daemon, session, request, access.sources, options);
  // sandyd checks a cluster more closely, and one that nobody asked for must not stop the run. If
  // the fault lies elsewhere, the second attempt meets it too.
  if (absl::IsInvalidArgument(report.status()) && request.has_kubernetes() &&
      options.kube_context.empty()) {
    DropCluster(report.status(), access, request);
    report = FollowRun(daemon, session, request, access.sources, options);
  }
  if (absl::IsNotFound(report.status()) && !access.own_profiles.empty()) {
    return absl::NotFoundError(absl::StrCat(report.status().message(), ". ", access.own_profiles));
  }
  return report;
}

absl::StatusOr<RunReport> Run(const Daemon& daemon, const Session& session,
                              const Snapshot& snapshot, Lifetime lifetime,
                              const RunOptions& options, Access& access,
                              v1::StartRunRequest& request) {
  RETURN_IF_ERROR(AddWorkspace(session, snapshot, request));
  ASSIGN_OR_RETURN(RunReport report, Submit(daemon, session, options, access, request));
  report.warnings.insert(report.warnings.begin(), snapshot.warnings.begin(),
                         snapshot.warnings.end());
  Shorten(lifetime == Lifetime::kKept ? &session.folder : nullptr, report);
  if (lifetime == Lifetime::kKept) report.session_name = session.record.name();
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
  ASSIGN_OR_RETURN(Access access, AddAccess(daemon, options, snapshot, request));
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
  ASSIGN_OR_RETURN(Access access, AddAccess(daemon, options, snapshot, request));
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
  report.region = request.region();
  return report;
}

}  // namespace

RunReport RunInSession(const Daemon& daemon, const std::string& session, const std::string& script,
                       const std::optional<std::string>& content, const RunOptions& options) {
  v1::StartRunRequest request;
  return Conclude(TryInSession(daemon, session, script, content, options, request), request);
}

RunReport RunInNewSession(const Daemon& daemon, const Snapshot& snapshot, Lifetime lifetime,
                          const RunOptions& options) {
  v1::StartRunRequest request;
  return Conclude(TryInNewSession(daemon, snapshot, lifetime, options, request), request);
}

}  // namespace sandy::client
