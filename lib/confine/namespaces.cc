#include "lib/confine/namespaces.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>

#include <cstring>

#include "lib/base/file.h"

namespace sandy::spawn {
namespace {

constexpr absl::string_view kHostName = "sandy";

// The address then leads to the sandbox's own listeners, and still nowhere else.
absl::Status AddLocalAddress(int control, int index, const std::string& text) {
  ifreq request = {};
  ("lo:" + std::to_string(index)).copy(request.ifr_name, IFNAMSIZ - 1);
  sockaddr_in address = {.sin_family = AF_INET};
  if (inet_pton(AF_INET, text.c_str(), &address.sin_addr) != 1) return ErrnoError(text, EINVAL);
  std::memcpy(&request.ifr_addr, &address, sizeof address);
  RETURN_IF_ERROR(Sys(ioctl(control, SIOCSIFADDR, &request), text));
  address.sin_addr.s_addr = INADDR_BROADCAST;  // This one address, not its network.
  std::memcpy(&request.ifr_netmask, &address, sizeof address);
  return Sys(ioctl(control, SIOCSIFNETMASK, &request), text);
}

}  // namespace

absl::Status SetUpLoopback(const jail::JailSpec& spec) {
  ASSIGN_OR_RETURN(const UniqueFd control,
                   OwnFd(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket"));
  ifreq request = {};
  absl::string_view("lo").copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  RETURN_IF_ERROR(Sys(ioctl(control.get(), SIOCSIFFLAGS, &request), "bring loopback up"));
  for (int i = 0; i < spec.local_addresses_size(); ++i) {
    RETURN_IF_ERROR(
        Annotate(AddLocalAddress(control.get(), i, spec.local_addresses(i)), "add an address"));
  }
  // Both settings belong to the new namespace. The first is only for speed, so a host may forbid
  // it: loopback has no congestion, and BBR, if that is the host's default, paces it all the same.
  WriteAt(AT_FDCWD, "/proc/sys/net/ipv4/tcp_congestion_control", "reno").IgnoreError();
  // Lets sandy-init bind ports 53 and 443 with no capability.
  return WriteAt(AT_FDCWD, "/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
}

absl::Status EnterNamespaces(const jail::JailSpec& spec) {
  const bool private_network =
      spec.profile() != jail::JailSpec::GATEWAY && spec.profile() != jail::JailSpec::BUILDER;
  RETURN_IF_ERROR(Sys(setsid(), "setsid"));
  if (unshare(CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP |
              (private_network ? CLONE_NEWNET : 0)) < 0) {
    if (errno != ENOSPC) return ErrnoError("make namespaces");
    return absl::UnavailableError(
        "the host's user.max_net_namespaces, or its limit for mnt, ipc, uts or cgroup namespaces, "
        "is too low");
  }
  RETURN_IF_ERROR(
      Sys(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make mounts private"));
  RETURN_IF_ERROR(Sys(sethostname(kHostName.data(), kHostName.size()), "set the host name"));
  RETURN_IF_ERROR(Sys(setdomainname("", 0), "clear the domain name"));
  return private_network ? SetUpLoopback(spec) : absl::OkStatus();
}

}  // namespace sandy::spawn
