// A session is a record in sandyd and a folder of the user's. These keep the two in step.
#pragma once

#include <string>
#include <vector>

#include "client/rpc/daemon.h"
#include "client/workspace/session_folder.h"

namespace sandy::client {

struct Session {
  v1::Session record;
  SessionFolder folder;
  std::vector<std::string> warnings;  // From finding its folder, and collecting its output.
};

// An empty `name` has one generated. If a folder of the given name exists and sandyd does not know
// it, it becomes the session and keeps its files.
absl::StatusOr<Session> CreateSession(const Daemon& daemon, const std::string& name);

// Opens one of the caller's sessions in its recorded folder, whatever the working directory. One
// that sandyd does not know is adopted if the user has its folder under the working directory.
// One whose folder has moved there is followed.
// If its output is copied, what runs have written since is collected.
absl::StatusOr<Session> ResumeSession(const Daemon& daemon, const std::string& name);

struct DeletedSession {
  v1::Session record;
  bool files_removed = false;
};

// Ends the session's runs and forgets it. Its files go too if it is the caller's own: an operator
// does not reach into another user's folders. An empty `user` means the caller.
absl::StatusOr<DeletedSession> DeleteSession(const Daemon& daemon, const std::string& name,
                                             const std::string& user);

// Checks `name`, and makes the request that names its session.
absl::StatusOr<v1::SessionRequest> NameSession(const std::string& name, const std::string& user);

}  // namespace sandy::client
