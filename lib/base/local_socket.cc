#include "lib/base/local_socket.h"

#include <sys/un.h>

#include "lib/base/file.h"

namespace sandy {

absl::StatusOr<UniqueFd> ConnectLocal(const std::string& path) {
  constexpr timeval kConnectTimeout = {.tv_sec = 5};
  sockaddr_un address = {.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) return ErrnoError("connect", ENAMETOOLONG);
  path.copy(address.sun_path, path.size());
  ASSIGN_OR_RETURN(UniqueFd fd, OwnFd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
  // Bounds connect(2), which otherwise blocks for as long as the listener's backlog is full.
  RETURN_IF_ERROR(
      Sys(setsockopt(fd.get(), SOL_SOCKET, SO_SNDTIMEO, &kConnectTimeout, sizeof kConnectTimeout),
          "set a timeout"));
  RETURN_IF_ERROR(Sys(
      TEMP_FAILURE_RETRY(connect(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof address)),
      "connect"));
  return fd;
}

absl::StatusOr<ucred> PeerOf(int socket) {
  ucred peer = {};
  socklen_t size = sizeof peer;
  RETURN_IF_ERROR(
      Sys(getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size), "identify a peer"));
  return peer;
}

}  // namespace sandy
