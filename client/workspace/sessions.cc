#include "client/workspace/sessions.h"

#include <absl/strings/str_cat.h>

#include "client/workspace/output_folder.h"
#include "client/workspace/session_moves.h"
#include "lib/base/text.h"

namespace sandy::client {
namespace {

constexpr int kGeneratedNameAttempts = 5;

absl::StatusOr<Session> WithParts(v1::Session record, absl::StatusOr<SessionFolder> folder) {
  RETURN_IF_ERROR(folder.status());
  RETURN_IF_ERROR(folder->OpenScripts().status());
  RETURN_IF_ERROR(folder->OpenOutput().status());
  MarkFolder(record, *folder);
  return Session{std::move(record), *std::move(folder)};
}

absl::StatusOr<v1::Session> Record(const Daemon& daemon, const std::string& name,
                                   const std::string& parent) {
  v1::CreateSessionRequest request;
  request.set_name(name);
  request.set_parent_directory(parent);
  return daemon.CreateSession(request);
}

absl::StatusOr<Session> RecordAndMake(const Daemon& daemon, const std::string& name,
                                      const std::string& parent) {
  ASSIGN_OR_RETURN(const v1::Session record, Record(daemon, name, parent));
  absl::StatusOr<SessionFolder> folder = SessionFolder::Create(record.directory());
  // A generated name never takes over a folder: its files are some other session's.
  if (absl::IsAlreadyExists(folder.status()) && !name.empty()) {
    folder = SessionFolder::Open(record.directory());
  }
  absl::StatusOr<Session> session = WithParts(record, std::move(folder));
  if (!session.ok()) {
    v1::SessionRequest undo;
    undo.set_name(record.name());
    daemon.DeleteSession(undo).IgnoreError();
  }
  return session;
}

absl::StatusOr<v1::Session> FindOrAdopt(const Daemon& daemon, const std::string& name) {
  ASSIGN_OR_RETURN(const SessionName parsed, SessionName::Parse(name));
  v1::SessionRequest request;
  request.set_name(name);
  absl::StatusOr<v1::SessionDetail> known = daemon.GetSession(request);
  if (absl::IsNotFound(known.status())) {
    const absl::StatusOr<std::string> parent = FindSessionsFolder(parsed);
    if (absl::IsNotFound(parent.status())) return known.status();
    RETURN_IF_ERROR(parent.status());
    absl::StatusOr<v1::Session> adopted = Record(daemon, name, *parent);
    if (!absl::IsAlreadyExists(adopted.status())) return adopted;
    known = daemon.GetSession(request);  // A parallel call adopted it first.
  }
  RETURN_IF_ERROR(known.status());
  return known->session();
}

bool IsGather(const Daemon& daemon, const std::string& id) {
  v1::ListReceiptsRequest request;
  request.set_run_id(id);
  bool is_gather = false;
  const absl::Status listed = daemon.ListReceipts(
      request, [&](const v1::ReceiptList& batch) { is_gather |= batch.contents().is_gather(); });
  return listed.ok() && is_gather;
}

}  // namespace

absl::StatusOr<v1::SessionRequest> NameSession(const std::string& name, const std::string& user) {
  RETURN_IF_ERROR(SessionName::Parse(name).status());
  v1::SessionRequest request;
  request.set_name(name);
  request.set_user(ToValidUtf8(user));
  return request;
}

absl::StatusOr<Session> CreateSession(const Daemon& daemon, const std::string& name) {
  if (!name.empty()) RETURN_IF_ERROR(SessionName::Parse(name).status());
  ASSIGN_OR_RETURN(const std::string parent, MakeSessionsFolder());
  for (int attempt = 1;; ++attempt) {
    absl::StatusOr<Session> session = RecordAndMake(daemon, name, parent);
    const bool collided = name.empty() && absl::IsAlreadyExists(session.status());
    if (!collided || attempt == kGeneratedNameAttempts) return session;
  }
}

absl::StatusOr<Session> ResumeSession(const Daemon& daemon, const std::string& name) {
  ASSIGN_OR_RETURN(v1::Session record, FindOrAdopt(daemon, name));
  ASSIGN_OR_RETURN(const std::vector<std::string> moves, FollowMove(daemon, record));
  absl::StatusOr<SessionFolder> folder = SessionFolder::Open(record.directory());
  if (absl::IsNotFound(folder.status())) {
    return absl::NotFoundError(absl::StrCat(
        "the folder of session ", name, ", ", record.directory(),
        ", is gone. If it has moved, run `sandyctl session move ", name,
        "` in the directory that now holds it in .sandy/. Otherwise create a new session"));
  }
  ASSIGN_OR_RETURN(Session session, WithParts(std::move(record), std::move(folder)));
  session.warnings = CollectOutput(daemon, session);
  session.warnings.insert(session.warnings.begin(), moves.begin(), moves.end());
  return session;
}

absl::StatusOr<DeletedSession> DeleteSession(const Daemon& daemon, const std::string& name,
                                             const std::string& user) {
  if (user.empty()) {
    v1::SessionRequest gather;
    gather.set_name(ToValidUtf8(name));
    if (IsGather(daemon, gather.name())) {  // It has recordings, but no folder.
      ASSIGN_OR_RETURN(v1::Session record, daemon.DeleteSession(gather));
      return DeletedSession{.record = std::move(record)};
    }
  }
  ASSIGN_OR_RETURN(const v1::SessionRequest request, NameSession(name, user));
  if (user.empty()) {
    ASSIGN_OR_RETURN(v1::Session record, FindOrAdopt(daemon, name));
    // If sandyd refuses to record the move, the session can still be deleted, and its files stay.
    FollowMove(daemon, record).IgnoreError();
  }
  // The record goes first: when this returns, no run is writing to the folder.
  DeletedSession deleted;
  ASSIGN_OR_RETURN(deleted.record, daemon.DeleteSession(request));
  if (deleted.record.uid() != geteuid()) return deleted;

  const absl::StatusOr<SessionFolder> folder = SessionFolder::Open(deleted.record.directory());
  if (absl::IsNotFound(folder.status())) return deleted;
  RETURN_IF_ERROR(Annotate(folder.ok() ? folder->Remove() : folder.status(),
                           absl::StrCat("session ", name, " is deleted, but files of it remain")));
  deleted.files_removed = true;
  return deleted;
}

}  // namespace sandy::client
