// How sandy-docker finds sandy-entry: on an abstract socket in the container's own network.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <string>

namespace sandy::docker {

inline constexpr const char* kEntryName = ".sandy-entry";  // In the root of the image.

struct EntryAddress {
  explicit EntryAddress(const std::string& token) {
    token.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address = {.sun_family = AF_UNIX};
};

}  // namespace sandy::docker
