// sandy-entry is a container's first program. It receives the jail's spec and descriptors from
// sandy-docker, applies the restrictions that a container engine cannot, and executes sandy-init.

#include <poll.h>

#include <vector>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/local_socket.h"
#include "lib/base/log.h"
#include "lib/base/time.h"
#include "lib/confine/child.h"
#include "lib/confine/confine.h"
#include "lib/confine/container_entry.h"
#include "lib/confine/landlock.h"

namespace sandy::docker {
namespace {

// A timeout, so that the container exits if sandy-docker has died.
constexpr absl::Duration kHelperTimeout = absl::Seconds(60);

absl::StatusOr<UniqueFd> AwaitHelper(const std::string& token) {
  ASSIGN_OR_RETURN(const UniqueFd listener,
                   OwnFd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket"));
  RETURN_IF_ERROR(
      Sys(bind(listener.get(), EntryAddress(token).get(), sizeof(sockaddr_un)), "bind"));
  RETURN_IF_ERROR(Sys(listen(listener.get(), 1), "listen"));
  RETURN_IF_ERROR(WaitFor(listener.get(), POLLIN, After(kHelperTimeout)));
  ASSIGN_OR_RETURN(const UniqueFd link,
                   OwnFd(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept"));
  ASSIGN_OR_RETURN(const ucred peer, PeerOf(link.get()));
  if (peer.uid != 0) return absl::PermissionDeniedError("the peer is not root");
  return OwnFd(fcntl(link.get(), F_DUPFD_CLOEXEC, spawn::kLowestLinkFd), "duplicate a descriptor");
}

// Returns only on failure.
absl::Status Enter(const Channel& helper, absl::string_view hosts_landlock) {
  jail::JailSpec spec;
  std::vector<UniqueFd> fds;
  RETURN_IF_ERROR(helper.Receive(spec, After(kHelperTimeout), &fds));
  RETURN_IF_ERROR(spawn::CheckSpec(spec, fds.size()));
  // An old runtime blocks system calls that it does not know, which looks like a kernel without
  // Landlock. So compare with the version that the host has.
  if (std::to_string(spawn::LandlockVersion()) != hosts_landlock) {
    return absl::UnavailableError(
        "the engine hides the kernel's Landlock; upgrade runc and libseccomp");
  }
  return spawn::SealAndExecute(spec, fds);
}

}  // namespace
}  // namespace sandy::docker

int main(int argc, char** argv) {
  absl::StatusOr<sandy::UniqueFd> link =
      absl::InvalidArgumentError("expected a token, and the version of Landlock");
  if (argc == 3) link = sandy::docker::AwaitHelper(argv[1]);
  sandy::LogIfError(link.status(), "this program is for sandy-docker to run");
  if (!link.ok()) return 1;
  const sandy::Channel helper(*std::move(link), 1 * sandy::kMiB);
  helper.Send(sandy::spawn::ToReport(sandy::docker::Enter(helper, argv[2])), absl::Now())
      .IgnoreError();
  return 1;
}
