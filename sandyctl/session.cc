#include <unistd.h>

#include <algorithm>
#include <memory>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "client/common/process.h"
#include "client/views/execution_view.h"
#include "client/views/run_report.h"
#include "client/views/snippet_result.h"
#include "client/workspace/output_folder.h"
#include "client/workspace/session_moves.h"
#include "client/workspace/sessions.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "sandyctl/commands.h"
#include "sandyctl/format.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

using client::Json;

struct SessionFlags {
  std::string name;
  std::string user;
  bool all = false;
  bool watch = false;
};

std::string StateName(const v1::Run& run) {
  return absl::AsciiStrToLower(v1::Run::State_Name(run.state()));
}

std::string StateName(const v1::Session& session) {
  if (session.has_active_run()) return StateName(session.active_run());
  return session.waiting_runs() > 0 ? "waiting" : "idle";
}

std::string Memory(const v1::Run& run) {
  return run.memory_bytes() == 0 ? "" : FormatBytes(run.memory_bytes());
}

std::string Age(int64_t since_ms) { return FormatAge(absl::Milliseconds(NowMs() - since_ms)); }

Json SessionToJson(const v1::Session& session) {
  Json json = {{"name", session.name()},
               {"user", session.user()},
               {"uid", session.uid()},
               {"state", StateName(session)},
               {"directory", session.directory()},
               {"scriptsPath", session.directory() + "/scripts"},
               {"outputPath", session.directory() + "/output"},
               {"createdAt", FormatUnixMillis(session.created_at_ms())},
               {"waitingRuns", session.waiting_runs()}};
  if (session.has_active_run()) {
    json["runId"] = session.active_run().id();
    json["script"] = session.active_run().script();
    json["memoryBytes"] = session.active_run().memory_bytes();
  }
  return json;
}

Json SessionToJson(const v1::Run& run) {
  Json json = {{"runId", run.id()},
               {"script", run.script()},
               {"language", run.language().empty() ? "typescript" : run.language()},
               {"scriptSha256", run.script_sha256()},
               {"region", run.region()},
               {"backend", run.backend()},
               {"state", StateName(run)},
               {"createdAt", FormatUnixMillis(run.created_at_ms())}};
  if (run.has_result()) {
    json["finishedAt"] = FormatUnixMillis(run.finished_at_ms());
    json.update(client::ToJson(run.result()));
  }
  return json;
}

// Whose session the command means. Empty for the caller.
absl::StatusOr<std::string> Owner(const Context& context, const SessionFlags& flags) {
  if (!flags.all || !flags.user.empty()) return flags.user;
  RETURN_IF_ERROR(SessionName::Parse(flags.name).status());
  v1::ListSessionsRequest request;
  request.set_all(true);
  ASSIGN_OR_RETURN(const v1::ListSessionsResponse reply, context.daemon.ListSessions(request));
  std::vector<uint32_t> owners;
  for (const v1::Session& session : reply.sessions()) {
    if (session.name() == flags.name) owners.push_back(session.uid());
  }
  if (owners.empty()) return absl::NotFoundError("no user has a session named " + flags.name);
  if (owners.size() == 1) return absl::StrCat(owners.front());
  return absl::InvalidArgumentError(absl::StrCat("uids ", absl::StrJoin(owners, ", "),
                                                 " each have a session named ", flags.name,
                                                 "; choose one with --user"));
}

absl::StatusOr<int> CreateSession(const Context& context, const SessionFlags& flags) {
  ASSIGN_OR_RETURN(const client::Session session,
                   client::CreateSession(context.daemon, flags.name));
  if (context.json) return FinishJson(SessionToJson(session.record));
  return Finish(absl::StrCat("sandy: session: ", session.record.name(),
                             "\nsandy: scripts: ", Printable(session.folder.scripts_path()), "\n"));
}

using Sessions = google::protobuf::RepeatedPtrField<v1::Session>;

Json SessionToJson(const Sessions& sessions) {
  Json list = Json::array();
  for (const v1::Session& session : sessions) list.push_back(SessionToJson(session));
  return list;
}

// A command has no name, so its owner is shown its start. An operator may not read others' code.
std::string CodeLabel(const v1::Session& session, const v1::Run& run) {
  constexpr size_t kMaxBytes = 50;
  if (!client::IsCommand(run)) return run.script();
  if (session.uid() != getuid()) return "(command)";
  const std::string line = client::PreviewLine(run);
  return line.size() <= kMaxBytes ? line : absl::StrCat(Utf8Prefix(line, kMaxBytes), "…");
}

std::string ToTable(const Sessions& sessions) {
  std::vector<Row> rows = {{"NAME", "OWNER", "STATE", "AGE", "SCRIPT", "MEMORY"}};
  for (const v1::Session& session : sessions) {
    rows.push_back({session.name(), session.user(), StateName(session),
                    Age(session.created_at_ms()), CodeLabel(session, session.active_run()),
                    Memory(session.active_run())});
  }
  return FormatTable(std::move(rows));
}

// A terminal is redrawn each second, busy sessions first. Anything else gets the list again when a
// session or a run has changed, under --json as one line.
absl::StatusOr<int> Watch(const Context& context, const v1::ListSessionsRequest& request) {
  ASSIGN_OR_RETURN(const auto interrupts, client::Interrupts::Watch(absl::Seconds(2)));
  std::optional<std::string> shown;
  do {
    absl::StatusOr<v1::ListSessionsResponse> reply = context.daemon.ListSessions(request);
    if (shown && absl::IsUnavailable(reply.status())) {  // It may be restarting.
      if (std::exchange(shown, "?") != "?") Note("warning: " + Message(reply.status()));
      continue;
    }
    RETURN_IF_ERROR(reply.status());
    Sessions& sessions = *reply->mutable_sessions();
    std::string state;
    for (const v1::Session& session : sessions) {
      absl::StrAppend(&state, session.uid(), " ", session.name(), " ", session.active_run().id(),
                      StateName(session), session.waiting_runs(), "\n");
    }
    const bool changed = std::exchange(shown, state) != state;
    if (!context.json && isatty(STDOUT_FILENO)) {
      std::stable_partition(sessions.pointer_begin(), sessions.pointer_end(),
                            [](const v1::Session* session) { return session->has_active_run(); });
      RETURN_IF_ERROR(Redraw(ToTable(sessions)));
    } else if (changed) {
      RETURN_IF_ERROR(Print(
          (context.json ? client::DumpJson(SessionToJson(sessions)) : ToTable(sessions)) + "\n"));
    }
  } while (SleepUntil(After(absl::Seconds(1)), interrupts->token()));
  return 0;
}

absl::StatusOr<int> ListSessions(const Context& context, const SessionFlags& flags) {
  v1::ListSessionsRequest request;
  request.set_all(flags.all);
  request.set_user(ToValidUtf8(flags.user));
  if (flags.watch) return Watch(context, request);
  ASSIGN_OR_RETURN(const v1::ListSessionsResponse reply, context.daemon.ListSessions(request));
  return context.json ? FinishJson(SessionToJson(reply.sessions()))
                      : Finish(ToTable(reply.sessions()));
}

absl::StatusOr<int> ShowSession(const Context& context, const SessionFlags& flags) {
  ASSIGN_OR_RETURN(const std::string owner, Owner(context, flags));
  ASSIGN_OR_RETURN(const v1::SessionRequest request, client::NameSession(flags.name, owner));
  ASSIGN_OR_RETURN(v1::SessionDetail detail, context.daemon.GetSession(request));
  v1::Session& session = *detail.mutable_session();
  if (session.uid() == geteuid()) {
    const auto moves = client::FollowMove(context.daemon, session);
    for (const std::string& warning : moves.value_or(std::vector{Message(moves.status())})) {
      Note("sandy: warning: " + Printable(warning));
    }
  }
  if (context.json) {
    Json json = SessionToJson(session);
    json["runs"] = Json::array();
    for (const v1::Run& run : detail.runs()) json["runs"].push_back(SessionToJson(run));
    return FinishJson(json);
  }
  const std::string summary = FormatTable({{"name:", session.name()},
                                           {"owner:", session.user()},
                                           {"state:", StateName(session)},
                                           {"created:", FormatUnixMillis(session.created_at_ms())},
                                           {"scripts:", session.directory() + "/scripts"},
                                           {"output:", session.directory() + "/output"}});
  if (detail.runs().empty()) return Finish(summary);
  std::vector<Row> runs = {{"RUN", "SCRIPT", "REGION", "AGE", "STATE", "EXIT", "MEMORY"}};
  for (const v1::Run& run : detail.runs()) {
    runs.push_back({run.id(), CodeLabel(session, run), run.region(), Age(run.created_at_ms()),
                    run.has_result() ? client::OutcomeName(run.result().outcome()) : StateName(run),
                    run.has_result() ? absl::StrCat(run.result().exit_code()) : "", Memory(run)});
  }
  return Finish(absl::StrCat(summary, "\n", FormatTable(std::move(runs))));
}

absl::StatusOr<int> Kill(const Context& context, const SessionFlags& flags) {
  ASSIGN_OR_RETURN(const std::string owner, Owner(context, flags));
  ASSIGN_OR_RETURN(const v1::SessionRequest request, client::NameSession(flags.name, owner));
  ASSIGN_OR_RETURN(const v1::KillSessionResponse reply, context.daemon.KillSession(request));
  if (context.json) return FinishJson({{"name", flags.name}, {"killedRuns", reply.killed_runs()}});
  return Finish(absl::StrCat("sandy: killed ", reply.killed_runs(),
                             reply.killed_runs() == 1 ? " run" : " runs", " in ", flags.name,
                             "\n"));
}

absl::StatusOr<int> Collect(const Context& context, const SessionFlags& flags) {
  ASSIGN_OR_RETURN(const client::Session session,
                   client::ResumeSession(context.daemon, flags.name));
  ASSIGN_OR_RETURN(const std::vector<std::string> later,
                   client::CollectAndRelease(context.daemon, session));
  std::set<std::string> warnings(later.begin(), later.end());
  warnings.insert(session.warnings.begin(), session.warnings.end());
  const std::string path = session.folder.output_path();
  if (context.json) {
    return FinishJson({{"name", flags.name}, {"outputPath", path}, {"warnings", warnings}});
  }
  for (const std::string& warning : warnings) Note("sandy: warning: " + Printable(warning));
  return Finish(absl::StrCat("sandy: output: ", Printable(path), "\n"));
}

absl::StatusOr<int> MoveSession(const Context& context, const SessionFlags& flags) {
  ASSIGN_OR_RETURN(const v1::Session session, client::MoveSessionHere(context.daemon, flags.name));
  if (context.json) return FinishJson(SessionToJson(session));
  return Finish(absl::StrCat("sandy: session ", session.name(), " is in ",
                             Printable(session.directory()), "\n"));
}

absl::StatusOr<int> DeleteSession(const Context& context, const SessionFlags& flags) {
  ASSIGN_OR_RETURN(const std::string owner, Owner(context, flags));
  ASSIGN_OR_RETURN(const client::DeletedSession deleted,
                   client::DeleteSession(context.daemon, flags.name, owner));
  if (context.json) {
    Json json = SessionToJson(deleted.record);
    json["filesRemoved"] = deleted.files_removed;
    return FinishJson(json);
  }
  if (deleted.record.directory().empty()) {
    return Finish(absl::StrCat("sandy: deleted the recordings of gather ", flags.name, "\n"));
  }
  return Finish(absl::StrCat("sandy: deleted ", flags.name,
                             deleted.files_removed ? " and " : "; removed no files from ",
                             Printable(deleted.record.directory()), "\n"));
}

}  // namespace

void AddSessionCommand(Command& root) {
  const auto flags = std::make_shared<SessionFlags>();
  Command session =
      root.Add("session", "Create, list, show, collect, move, kill or delete sessions");
  session.Add("create", "Create a session in .sandy/ under the working directory")
      .Text("name", "NAME", flags->name, "Such as calm-otter-ridge (default: a generated one)")
      .Does(WithFlags(flags, CreateSession));
  session.Add("list", "List your sessions")
      .Flag("--all", flags->all, "Everyone's (root and operators)")
      .Text("--user", "USER", flags->user, "This user's, by name or uid (root and operators)")
      .Flag("-w,--watch", flags->watch, "Keep the list up to date, until interrupted")
      .Does(WithFlags(flags, ListSessions));
  session.Add("collect", "Fetch a session's output if it is copied, and free sandyd's copy")
      .RequiredText("name", "NAME", flags->name, "The session")
      .Does(WithFlags(flags, Collect));
  session.Add("move", "Go on with a session in its folder under the working directory")
      .RequiredText("name", "NAME", flags->name, "The session")
      .Does(WithFlags(flags, MoveSession));

  const auto add_named = [&](const char* name, const char* help, auto handler) {
    session.Add(name, help)
        .RequiredText("name", "NAME", flags->name, "The session")
        .Flag("--all", flags->all, "Look for it among everyone's (root and operators)")
        .Text("--user", "USER", flags->user, "Its owner, by name or uid (root and operators)")
        .Does(WithFlags(flags, handler));
  };
  add_named("show", "Show a session and its latest runs", ShowSession);
  add_named("kill", "End a session's runs, and keep its files", Kill);
  add_named("delete", "End a session's runs, forget it, and remove its files if it is yours",
            DeleteSession);
}

}  // namespace sandy::ctl
