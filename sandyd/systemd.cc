#include "sandyd/systemd.h"

#include <endian.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"

namespace sandy::systemd {
namespace {

constexpr int kFirstPassedFd = 3;

// A `path` that starts with "@" is a name in the abstract namespace.
absl::Status SendDatagram(absl::string_view path, absl::string_view data) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) return ErrnoError(path, ENAMETOOLONG);
  path.copy(address.sun_path, path.size());
  if (address.sun_path[0] == '@') address.sun_path[0] = '\0';
  ASSIGN_OR_RETURN(const UniqueFd sender,
                   OwnFd(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket"));
  return Sys(TEMP_FAILURE_RETRY(sendto(sender.get(), data.data(), data.size(), MSG_NOSIGNAL,
                                       reinterpret_cast<const sockaddr*>(&address),
                                       offsetof(sockaddr_un, sun_path) + path.size())),
             path);
}

std::string TakeVariable(const char* name) {
  const char* value = std::getenv(name);
  std::string copy = value == nullptr ? "" : value;
  unsetenv(name);
  return copy;
}

bool HasSocketOption(int socket, int option, int wanted) {
  int value = 0;
  socklen_t size = sizeof value;
  return getsockopt(socket, SOL_SOCKET, option, &value, &size) == 0 && value == wanted;
}

}  // namespace

void Notify(absl::string_view state) {
  if (const char* path = std::getenv("NOTIFY_SOCKET")) SendDatagram(path, state).IgnoreError();
}

absl::StatusOr<std::optional<UniqueFd>> TakeSocket() {
  // The variables are inherited, so they count only if they name this very process.
  const std::string pid = TakeVariable("LISTEN_PID");
  const std::string count = TakeVariable("LISTEN_FDS");
  if (pid != absl::StrCat(getpid()) || count.empty() || count == "0") {
    return std::optional<UniqueFd>();
  }
  if (count != "1" || !HasSocketOption(kFirstPassedFd, SO_DOMAIN, AF_UNIX) ||
      !HasSocketOption(kFirstPassedFd, SO_TYPE, SOCK_STREAM) ||
      !HasSocketOption(kFirstPassedFd, SO_ACCEPTCONN, 1)) {
    return absl::InvalidArgumentError("systemd must pass exactly one listening Unix stream socket");
  }
  UniqueFd socket(kFirstPassedFd);
  RETURN_IF_ERROR(Sys(fcntl(socket.get(), F_SETFD, FD_CLOEXEC), "fcntl"));
  RETURN_IF_ERROR(Sys(fcntl(socket.get(), F_SETFL, O_NONBLOCK), "fcntl"));
  return std::optional<UniqueFd>(std::move(socket));
}

absl::Status SendEntry(const std::vector<std::pair<std::string, std::string>>& fields) {
  // Each value goes with its length, so that nothing in it can start another field.
  std::string entry;
  for (const auto& [name, value] : fields) {
    const uint64_t size = htole64(value.size());
    const absl::string_view size_bytes(reinterpret_cast<const char*>(&size), sizeof size);
    absl::StrAppend(&entry, name, "\n", size_bytes, value, "\n");
  }
  return SendDatagram("/run/systemd/journal/socket", entry);
}

}  // namespace sandy::systemd
