#include "guest/init/boundary.h"

#include <ifaddrs.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <net/if.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include <absl/strings/str_join.h>

#include "lib/base/file.h"
#include "lib/base/sandbox_layout.h"

namespace sandy::init {
namespace {

bool HasOwnIds() { return getuid() != 0 && geteuid() != 0 && getgid() != 0 && getegid() != 0; }

// Docker lists a process's own group among its supplementary ones.
bool HasNoOtherGroup() {
  gid_t group = getgid();
  return getgroups(1, &group) >= 0 && group == getgid();
}

bool HasNoCapabilities() {
  __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets = {};
  if (syscall(SYS_capget, &header, sets.data()) != 0) return false;
  // The ambient set is a subset of the permitted one.
  for (const auto& set : sets) {
    if ((set.effective | set.permitted | set.inheritable) != 0) return false;
  }
  for (int capability = 0;; ++capability) {
    const int bounded = prctl(PR_CAPBSET_READ, capability);
    if (bounded != 0) return bounded < 0 && errno == EINVAL && capability > 0;
  }
}

// unshare(0) does nothing and needs no privilege, so only a filter can make it fail.
bool IsFiltered() {
  return prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER && syscall(SYS_unshare, 0) < 0;
}

// Some kernels put idle tunnel devices in every namespace; nothing in a jail can bring them up.
bool HasOnlyLoopback() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return false;
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if ((entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP) return false;
  }
  return true;
}

// O_TMPFILE leaves nothing behind where the write does succeed.
bool RefusesWrites(const std::string& folder) {
  const UniqueFd file(open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  return !file.valid() && errno == EROFS;
}

bool HoldsOnlyItsOwnDescriptors() {
  const absl::StatusOr<UniqueFd> folder = Open("/proc/self/fd", O_PATH | O_DIRECTORY);
  if (!folder.ok()) return false;
  const absl::StatusOr<std::vector<std::string>> names = ListDirectory(folder->get());
  constexpr size_t kUsedToLook = 2;
  return names.ok() && names->size() == guest::kInitFdCount + kUsedToLook;
}

struct Fact {
  bool holds;
  const char* otherwise;
};

absl::Status Require(const std::vector<Fact>& facts) {
  std::vector<std::string> missing;
  for (const Fact& fact : facts) {
    if (!fact.holds) missing.emplace_back(fact.otherwise);
  }
  if (missing.empty()) return absl::OkStatus();
  return absl::UnavailableError("sandbox violation: " + absl::StrJoin(missing, "; "));
}

}  // namespace

absl::Status CheckBoundary() {
  return Require({
      {getpid() == 1, "this is not pid 1 of its own namespace"},
      {HasOwnIds(), "the user or group is root"},
      {HasNoOtherGroup(), "there are supplementary groups"},
      {HasNoCapabilities(), "capabilities remain"},
      {prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1, "no-new-privs is off"},
      {IsFiltered(), "there is no seccomp allowlist"},
      {HasOnlyLoopback(), "there is a network interface besides loopback"},
      {RefusesWrites("/"), "the root is not read-only"},
      {HoldsOnlyItsOwnDescriptors(), "the open descriptors are not the expected ones"},
  });
}

absl::Status CheckWorkspace(bool has_output) {
  constexpr unsigned long kInert = ST_NOSUID | ST_NODEV | ST_NOEXEC;
  struct statvfs output = {};
  const bool inert = statvfs(guest::Inside(guest::kOutput).c_str(), &output) == 0 &&
                     (output.f_flag & kInert) == kInert;
  return Require({
      {RefusesWrites(guest::Inside(guest::kScripts)), "the scripts folder is not read-only"},
      {!has_output || inert, "the output folder allows programs or devices"},
  });
}

}  // namespace sandy::init
