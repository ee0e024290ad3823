#include "sandyd/rpc/listener.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/trusted_path.h"
#include "sandyd/systemd.h"

namespace sandy {
namespace {

absl::StatusOr<UniqueFd> NewSocket() {
  return OwnFd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "make a socket");
}

// Removes the socket of a daemon that died, and nothing else.
absl::Status ClearStale(const sockaddr_un& address) {
  struct stat info = {};
  if (lstat(address.sun_path, &info) < 0) return absl::OkStatus();
  if (!S_ISSOCK(info.st_mode)) return absl::AlreadyExistsError("it exists, and is not a socket");
  ASSIGN_OR_RETURN(const UniqueFd probe, NewSocket());
  if (connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ||
      errno != ECONNREFUSED) {
    return absl::AlreadyExistsError("another daemon listens there; choose another with --socket");
  }
  return Sys(unlink(address.sun_path), "remove the stale socket");
}

absl::StatusOr<UniqueFd> Bind(const std::string& path) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) {
    return absl::InvalidArgumentError(
        absl::StrCat("a socket's path must have 1 to ", sizeof address.sun_path - 1, " bytes"));
  }
  path.copy(address.sun_path, path.size());
  if (const std::string folder = DirName(path);
      !folder.empty() && access(folder.c_str(), F_OK) < 0) {
    RETURN_IF_ERROR(OpenTrusted(folder, /*create_mode=*/0755).status());
  }
  RETURN_IF_ERROR(ClearStale(address));

  // Set the mode through the umask, because a later chmod would have to resolve the path again.
  ASSIGN_OR_RETURN(UniqueFd socket, NewSocket());
  const absl::Cleanup restore_umask = [before = umask(0111)] { umask(before); };
  RETURN_IF_ERROR(
      Sys(bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind"));
  RETURN_IF_ERROR(Sys(listen(socket.get(), SOMAXCONN), "listen"));
  return socket;
}

// No caller needs to send a descriptor. Kernels before 6.16 cannot refuse them, so CallerSocket
// also guards against the harm that one can do.
absl::Status RefuseDescriptors(int socket) {
  constexpr int kPassRights = 83;  // SO_PASSRIGHTS, which Debian 12's headers lack.
  const int off = 0;
  const int result = setsockopt(socket, SOL_SOCKET, kPassRights, &off, sizeof off);
  return result < 0 && errno != ENOPROTOOPT ? ErrnoError("setsockopt") : absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Open(const std::string& path) {
  ASSIGN_OR_RETURN(std::optional<UniqueFd> passed, systemd::TakeSocket());
  const std::string own_path = passed ? "" : path;
  absl::StatusOr<UniqueFd> socket = passed ? *std::move(passed) : Bind(path);
  RETURN_IF_ERROR(Annotate(socket.status(), "cannot listen on " + path));
  RETURN_IF_ERROR(RefuseDescriptors(socket->get()));
  return std::make_unique<Listener>(*std::move(socket), own_path);
}

Listener::~Listener() {
  if (!own_path_.empty()) unlink(own_path_.c_str());
}

}  // namespace sandy
