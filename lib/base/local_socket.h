#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <string>

#include "lib/base/file.h"

namespace sandy {

// A non-blocking connection to the Unix socket at `path`.
inline absl::StatusOr<UniqueFd> ConnectLocal(const std::string& path) {
  const std::string operation = "connect to " + path;
  sockaddr_un address = {.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) return ErrnoError(operation, ENAMETOOLONG);
  path.copy(address.sun_path, path.size());
  ASSIGN_OR_RETURN(
      UniqueFd fd,
      OwnFd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "make a socket"));
  RETURN_IF_ERROR(
      Sys(connect(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), operation));
  return fd;
}

}  // namespace sandy
