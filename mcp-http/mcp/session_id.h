// Before revision 2026-07-28, a client settles its revision and gives its name once, in
// `initialize`. The session id that it gets back holds both, so no host stores anything, and a
// session outlasts restarts. The id gives no access: every request is served as the user of its own
// token.
#pragma once

#include <optional>
#include <string>

#include "sandy/v1/remote.pb.h"

namespace sandy::front {

struct Conversation {
  std::string revision;
  std::string client;
};

std::string NewSessionId(const v1::RemoteUser& user, const Conversation& conversation);

// Nothing if `id` is malformed, or was given to another user.
std::optional<Conversation> ReadSessionId(const v1::RemoteUser& user, const std::string& id);

}  // namespace sandy::front
