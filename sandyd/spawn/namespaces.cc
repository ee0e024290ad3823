#include "sandyd/spawn/namespaces.h"

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>

#include "lib/base/file.h"

namespace sandy::spawn {
namespace {

constexpr absl::string_view kHostName = "sandy";

absl::Status SetUpLoopback() {
  ASSIGN_OR_RETURN(const UniqueFd control,
                   OwnFd(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket"));
  ifreq request = {};
  absl::string_view("lo").copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  RETURN_IF_ERROR(Sys(ioctl(control.get(), SIOCSIFFLAGS, &request), "bring loopback up"));
  // This setting belongs to the new namespace. It lets sandy-init bind ports 53 and 443 with no
  // capability.
  return WriteAt(AT_FDCWD, "/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
}

}  // namespace

absl::Status EnterNamespaces(bool private_network) {
  RETURN_IF_ERROR(Sys(setsid(), "setsid"));
  RETURN_IF_ERROR(Sys(unshare(CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP |
                              (private_network ? CLONE_NEWNET : 0)),
                      "make namespaces"));
  RETURN_IF_ERROR(
      Sys(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make mounts private"));
  RETURN_IF_ERROR(Sys(sethostname(kHostName.data(), kHostName.size()), "set the host name"));
  RETURN_IF_ERROR(Sys(setdomainname("", 0), "clear the domain name"));
  return private_network ? SetUpLoopback() : absl::OkStatus();
}

}  // namespace sandy::spawn
