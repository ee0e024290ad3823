#include "sandyd/sessions/manager.h"

#include <algorithm>
#include <filesystem>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "sandyd/runs/result.h"
#include "sandyd/sessions/word_names.h"

namespace sandy {
namespace {

constexpr int64_t kMaxSessionsPerUser = 20'000;
constexpr size_t kMaxParentBytes = 3072;
// A page fits in one message even with the longest paths.
constexpr int64_t kSessionsInPage = 2000;
constexpr int64_t kRunsShown = 50;
constexpr int kNameAttempts = 20;

audit::Subject SubjectOf(const v1::Session& session) {
  return {session.uid(), session.user(), session.name()};
}

v1::RunResult KilledBy(const policy::Caller& caller) {
  return MakeResult(v1::RunResult::KILLED, "the run was killed by " + caller.Label());
}

absl::Status CheckParentDirectory(const std::string& parent) {
  if (!absl::StartsWith(parent, "/") || parent.size() > kMaxParentBytes ||
      std::ranges::any_of(parent, absl::ascii_iscntrl)) {
    return absl::InvalidArgumentError(
        absl::StrCat(Quote(parent), " is not an absolute path of at most ", kMaxParentBytes,
                     " bytes with no control character"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Session> SessionManager::Create(const policy::Caller& caller,
                                                   const v1::CreateSessionRequest& request) {
  const std::string& parent = request.parent_directory();
  RETURN_IF_ERROR(CheckParentDirectory(parent));
  ASSIGN_OR_RETURN(const int64_t count, store_.CountSessions(caller.uid()));
  if (count >= kMaxSessionsPerUser) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "you have ", count, " sessions, which is the limit; use `sandyctl session delete`"));
  }
  const bool generate = request.name().empty();
  for (int attempt = 1;; ++attempt) {
    ASSIGN_OR_RETURN(const SessionName name,
                     SessionName::Parse(generate ? RandomSessionName() : request.name()));
    absl::StatusOr<v1::Session> added = Add(caller, name, parent);
    if (!absl::IsAlreadyExists(added.status())) return added;
    if (!generate || attempt == kNameAttempts) {
      return absl::AlreadyExistsError("you already have a session named " + Quote(name.str()));
    }
  }
}

absl::StatusOr<v1::Session> SessionManager::Add(const policy::Caller& caller,
                                                const SessionName& name,
                                                const std::string& parent) {
  v1::Session session;
  session.set_name(name.str());
  session.set_uid(caller.uid());
  session.set_user(caller.Label());
  session.set_directory(std::filesystem::path(parent) / name.str());
  session.set_created_at_ms(NowMs());
  ASSIGN_OR_RETURN(const int64_t id, store_.AddSession(session));
  absl::Status recorded =
      audit_.Append("session_create", SubjectOf(session), {{"directory", session.directory()}})
          .status();
  if (recorded.ok()) return session;
  LogIfError(store_.DeleteSession(id).status(), "undo an unrecorded session");
  return recorded;
}

// Runs are not affected: each was given its own output folder when it was accepted.
absl::StatusOr<v1::Session> SessionManager::Move(const policy::Caller& caller,
                                                 const v1::CreateSessionRequest& request) {
  RETURN_IF_ERROR(CheckParentDirectory(request.parent_directory()));
  ASSIGN_OR_RETURN(const SessionName name, SessionName::Parse(request.name()));
  ASSIGN_OR_RETURN(StoredSession session, store_.FindSession(caller.uid(), name));
  const std::string directory = std::filesystem::path(request.parent_directory()) / name.str();
  if (directory == session.info.directory()) return WithActivity(session);
  RETURN_IF_ERROR(audit_
                      .Append("session_move", SubjectOf(session.info),
                              {{"from", session.info.directory()}, {"directory", directory}})
                      .status());
  RETURN_IF_ERROR(store_.SetSessionDirectory(session.id, directory));
  session.info.set_directory(directory);
  return WithActivity(session);
}

absl::StatusOr<v1::SessionDetail> SessionManager::Show(uid_t owner, const SessionName& name) {
  ASSIGN_OR_RETURN(const StoredSession session, store_.FindSession(owner, name));
  ASSIGN_OR_RETURN(const std::vector<StoredRun> runs, store_.RecentRuns(session.id, kRunsShown));
  v1::SessionDetail detail;
  *detail.mutable_session() = WithActivity(session);
  for (const StoredRun& stored : runs) {
    const std::shared_ptr<Run> live = runs_.queue().Find(owner, stored.run.id());
    *detail.add_runs() = live ? live->View() : stored.run;
  }
  return detail;
}

absl::StatusOr<v1::ListSessionsResponse> SessionManager::List(std::optional<uid_t> owner,
                                                              std::optional<int64_t> page) {
  ASSIGN_OR_RETURN(const std::vector<StoredSession> sessions,
                   store_.ListSessions(owner, page.value_or(0), page ? kSessionsInPage : -1));
  v1::ListSessionsResponse list;
  if (page && sessions.size() == kSessionsInPage) list.set_next_page(sessions.back().id);
  for (const StoredSession& session : sessions) *list.add_sessions() = WithActivity(session);
  return list;
}

absl::StatusOr<size_t> SessionManager::Kill(const policy::Caller& by, uid_t owner,
                                            const SessionName& name) {
  ASSIGN_OR_RETURN(const StoredSession session, store_.FindSession(owner, name));
  // Stopping work is the one thing that goes ahead when the audit log cannot be written.
  LogIfError(audit_.Append("session_kill", SubjectOf(session.info), {{"by", by.Label()}}).status(),
             "kill a session");
  return runs_.queue().StopSession(session.id, KilledBy(by), /*close=*/false);
}

absl::StatusOr<v1::Session> SessionManager::Delete(const policy::Caller& by, uid_t owner,
                                                   const SessionName& name) {
  ASSIGN_OR_RETURN(const StoredSession session, store_.FindSession(owner, name));
  RETURN_IF_ERROR(
      audit_.Append("session_delete", SubjectOf(session.info), {{"by", by.Label()}}).status());
  runs_.queue().StopSession(session.id, KilledBy(by), /*close=*/true);
  const absl::Cleanup reopen = [&] { runs_.queue().Reopen(session.id); };
  // Delete the copy before the session, so that a crash leaves no orphaned copy, and again
  // afterwards, in case one was just created.
  RETURN_IF_ERROR(copies_.Delete(owner, session.id));
  RETURN_IF_ERROR(evidence_.RemoveBodiesOfSession(session.id));
  ASSIGN_OR_RETURN(const std::vector<std::string> runs, store_.DeleteSession(session.id));
  runs_.archive().Remove(runs);
  LogIfError(copies_.Delete(owner, session.id), "remove a session's copy");
  return session.info;
}

v1::Session SessionManager::WithActivity(const StoredSession& session) const {
  v1::Session info = session.info;
  const std::vector<std::shared_ptr<Run>> runs = runs_.queue().InSession(session.id);
  if (runs.empty()) return info;
  *info.mutable_active_run() = runs.front()->View();
  info.set_waiting_runs(runs.size() - 1);
  return info;
}

}  // namespace sandy
