#include "guest/microvm/agent/machine.h"

#include <linux/random.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <functional>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/microvm_layout.h"
#include "lib/base/time.h"

namespace sandy::vm {
namespace {

absl::Status LoadModules() {
  constexpr int kCompressedFile = 4;  // Newer than some headers.
  ASSIGN_OR_RETURN(const UniqueFd folder, Open(kModules, O_PATH | O_DIRECTORY));
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(folder.get()));
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(const UniqueFd file, OpenAt(folder.get(), name, O_RDONLY));
    const int flags = absl::EndsWith(name, ".ko") ? 0 : kCompressedFile;
    const std::string operation =
        absl::StrCat("load the module ", name,
                     flags == 0 ? "" : ", which the host has no program to decompress");
    RETURN_IF_ERROR(Sys(syscall(SYS_finit_module, file.get(), "", flags), operation));
  }
  return absl::OkStatus();
}

absl::Status Mount(const char* type, const char* source, const std::string& target,
                   unsigned long flags = 0, const std::string& options = "") {
  const std::string operation = absl::StrCat("mount ", type, " on ", target);
  mkdir(target.c_str(), 0755);
  return Sys(mount(source, target.c_str(), type, flags, options.c_str()), operation);
}

// Moves to a new root, because a jail cannot call pivot_root from the kernel's initial one.
absl::Status LeaveInitrd() {
  RETURN_IF_ERROR(Mount("tmpfs", "root", "/next", 0, "mode=0755"));
  RETURN_IF_ERROR(Sys(chdir("/next"), "chdir"));
  RETURN_IF_ERROR(Sys(mount(".", "/", nullptr, MS_MOVE, nullptr), "move the root"));
  return Sys(chroot("."), "chroot");
}

// Without this, a missing driver would look like a device that is slow to appear.
absl::Status RequireDrivers() {
  constexpr std::array<std::pair<const char*, const char*>, 3> kDrivers = {
      {{"virtio_mmio", "/sys/bus/platform/drivers/virtio-mmio"},
       {"virtio_blk", "/sys/bus/virtio/drivers/virtio_blk"},
       {"virtio_console", "/sys/bus/virtio/drivers/virtio_console"}}};
  std::vector<std::string> missing;
  for (const auto& [name, path] : kDrivers) {
    if (access(path, F_OK) < 0) missing.emplace_back(name);
  }
  ASSIGN_OR_RETURN(const std::string known, ReadFile("/proc/filesystems", 64 * kKiB));
  for (const char* name : {"erofs", "fuse"}) {
    if (!absl::StrContains(known, absl::StrCat("\t", name, "\n"))) missing.emplace_back(name);
  }
  if (missing.empty()) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat(
      "the guest's kernel lacks ", absl::StrJoin(missing, ", "),
      "; name its modules in the policy's microvm.modules, or another kernel in microvm.kernel"));
}

// Devices appear a moment after their drivers load. sandyd enforces the boot timeout.
template <typename Attempt>
auto OnceItAppears(const Attempt& attempt) {
  while (true) {
    auto result = attempt();
    if (!absl::IsNotFound(result.status())) return result;
    absl::SleepFor(absl::Milliseconds(2));
  }
}

absl::StatusOr<UniqueFd> OpenPort() {
  ASSIGN_OR_RETURN(const UniqueFd ports, Open("/sys/class/virtio-ports", O_PATH | O_DIRECTORY));
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(ports.get()));
  if (names.empty()) return absl::NotFoundError("no virtio port");
  return Open("/dev/" + names.front(), O_RDWR);
}

}  // namespace

absl::StatusOr<Machine> BringUp() {
  RETURN_IF_ERROR(LoadModules());
  RETURN_IF_ERROR(LeaveInitrd());
  RETURN_IF_ERROR(Mount("devtmpfs", "dev", "/dev"));
  RETURN_IF_ERROR(Mount("proc", "proc", "/proc"));
  RETURN_IF_ERROR(Mount("sysfs", "sys", "/sys"));
  RETURN_IF_ERROR(RequireDrivers());
  RETURN_IF_ERROR(Mount("cgroup2", "cgroup", "/sys/fs/cgroup"));
  RETURN_IF_ERROR(OnceItAppears([] { return Open("/dev/vda", O_PATH); }).status());
  RETURN_IF_ERROR(Mount("erofs", "/dev/vda", kImageMount, MS_RDONLY));

  Machine machine;
  ASSIGN_OR_RETURN(machine.port, OnceItAppears(OpenPort));
  ASSIGN_OR_RETURN(machine.fuse, Open("/dev/fuse", O_RDWR));
  RETURN_IF_ERROR(Mount(
      "fuse", "host", kExportsMount, 0,
      absl::StrCat("fd=", machine.fuse.get(), ",rootmode=40000,user_id=0,group_id=0,allow_other")));
  return machine;
}

absl::Status SetClockAndEntropy(const Boot& boot) {
  const timespec now = absl::ToTimespec(absl::FromUnixMicros(boot.now_us()));
  RETURN_IF_ERROR(Sys(clock_settime(CLOCK_REALTIME, &now), "set the clock"));

  struct {  // A rand_pool_info, with room for its bytes.
    int bits;
    int size;
    std::array<char, 64> bytes;
  } seed = {};
  seed.size = static_cast<int>(boot.entropy().copy(seed.bytes.data(), seed.bytes.size()));
  seed.bits = 8 * seed.size;
  ASSIGN_OR_RETURN(const UniqueFd random, Open("/dev/urandom", O_WRONLY));
  RETURN_IF_ERROR(Sys(ioctl(random.get(), RNDADDENTROPY, &seed), "add entropy"));
  return Sys(ioctl(random.get(), RNDRESEEDCRNG), "reseed");
}

}  // namespace sandy::vm
