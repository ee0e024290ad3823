#include "client/workspace/session_moves.h"

#include <unistd.h>

#include <filesystem>

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"

namespace sandy::client {
namespace {

// The time tells this session from an earlier one of the same name. It is in the file's name so
// that hosts which share a home folder keep their marks apart.
std::string MarkOf(const v1::Session& record) {
  return absl::StrCat(".session-", record.created_at_ms());
}

bool IsMarked(const v1::Session& record, const SessionFolder& folder) {
  return faccessat(folder.fd(), MarkOf(record).c_str(), F_OK, 0) == 0;
}

absl::StatusOr<SessionFolder> OpenFolderHere(const std::string& name) {
  ASSIGN_OR_RETURN(const SessionName parsed, SessionName::Parse(name));
  ASSIGN_OR_RETURN(const std::string parent, FindSessionsFolder(parsed));
  return SessionFolder::Open(absl::StrCat(parent, "/", name));
}

absl::StatusOr<v1::Session> RecordMove(const Daemon& daemon, const SessionFolder& folder) {
  v1::CreateSessionRequest request;
  request.set_name(BaseName(folder.path()));
  request.set_parent_directory(DirName(folder.path()));
  return daemon.MoveSession(request);
}

}  // namespace

void MarkFolder(const v1::Session& record, const SessionFolder& folder) {
  if (!IsMarked(record, folder)) folder.WriteNote(MarkOf(record), "").IgnoreError();
}

absl::StatusOr<std::vector<std::string>> FollowMove(const Daemon& daemon, v1::Session& record) {
  std::vector<std::string> warnings;
  const absl::StatusOr<SessionFolder> here = OpenFolderHere(record.name());
  if (!here.ok() || here->path() == record.directory() || !IsMarked(record, *here)) return warnings;

  // The old place may now hold a symlink, or a folder that an editor made anew to save a script.
  const absl::StatusOr<SessionFolder> recorded = SessionFolder::Open(record.directory());
  const bool has_left = recorded.ok() ? !IsMarked(record, *recorded)
                                      : absl::IsNotFound(recorded.status()) ||
                                            absl::IsInvalidArgument(recorded.status());
  std::error_code error;
  if (has_left) {
    warnings.push_back(absl::StrCat("session ", record.name(), " has moved from ",
                                    record.directory(), " to ", here->path()));
    ASSIGN_OR_RETURN(record, RecordMove(daemon, *here));
  } else if (!std::filesystem::equivalent(here->path(), record.directory(), error)) {
    warnings.push_back(absl::StrCat(
        here->path(), " is a copy, and the session still uses ", record.directory(),
        ". To go on in the copy, run `sandyctl session move ", record.name(), "` here"));
  }
  return warnings;
}

absl::StatusOr<v1::Session> MoveSessionHere(const Daemon& daemon, const std::string& name) {
  RETURN_IF_ERROR(SessionName::Parse(name).status());
  v1::SessionRequest request;
  request.set_name(name);
  ASSIGN_OR_RETURN(const v1::SessionDetail known, daemon.GetSession(request));
  const absl::StatusOr<SessionFolder> here = OpenFolderHere(name);
  if (absl::IsNotFound(here.status())) {
    return absl::NotFoundError(absl::StrCat(
        "you have no folder .sandy/", name,
        " in the working directory; move or copy it there first, or change directory"));
  }
  RETURN_IF_ERROR(here.status());
  if (known.session().has_active_run() && here->path() != known.session().directory()) {
    return absl::InvalidArgumentError(
        absl::StrCat("session ", name,
                     " has a run under way, which may still write to the old folder; wait for it, "
                     "or end it with `sandyctl session kill ",
                     name, "`"));
  }
  ASSIGN_OR_RETURN(v1::Session record, RecordMove(daemon, *here));
  MarkFolder(record, *here);
  return record;
}

}  // namespace sandy::client
