// Follows a session whose folder has moved. A mark in the folder tells it from another of the same
// name, and travels with it through any rename, copy or archive.
#pragma once

#include <string>
#include <vector>

#include "client/rpc/daemon.h"
#include "client/workspace/session_folder.h"

namespace sandy::client {

// Does nothing if the mark is there already. A folder that cannot be written still serves as the
// session's.
void MarkFolder(const v1::Session& record, const SessionFolder& folder);

// If the session's marked folder is under the working directory, and no longer in its recorded
// place, tells sandyd so and updates `record`. While both exist, the recorded one stays the
// session's. Returns warnings for the user.
absl::StatusOr<std::vector<std::string>> FollowMove(const Daemon& daemon, v1::Session& record);

// Makes the folder of this name under the working directory the session's, marked or not. Touches
// no file in the old one.
absl::StatusOr<v1::Session> MoveSessionHere(const Daemon& daemon, const std::string& name);

}  // namespace sandy::client
