#include "sandyd/backends/microvm_plan.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "lib/base/limits.h"
#include "lib/base/microvm_layout.h"
#include "lib/base/sandbox_layout.h"
#include "sandyd/backends/sandbox_plan.h"
#include "sandyd/jails/jail.h"

namespace sandy {
namespace {

constexpr uint64_t kGuestKernelBytes = 128 * kMiB;
constexpr uint64_t kQemuBytes = 256 * kMiB;

// The guest's memory: the jail's limit, plus the kernel's fixed and per-page overhead.
uint64_t GuestBytes(const ResourceLimits& inside) {
  return (inside.memory_bytes + inside.memory_bytes / 32 + kGuestKernelBytes) / kMiB * kMiB;
}

// Measures the host's TSC frequency. An emulated guest uses the host's counter, and hangs if it has
// to calibrate the frequency itself.
uint64_t CycleCounterKhz() {
#ifdef __x86_64__
  using Clock = std::chrono::steady_clock;
  const auto [then, cycles] = std::pair(Clock::now(), __builtin_ia32_rdtsc());
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  const std::chrono::duration<double, std::milli> passed = Clock::now() - then;
  return static_cast<uint64_t>(static_cast<double>(__builtin_ia32_rdtsc() - cycles) /
                               passed.count());
#else
  return 0;
#endif
}

std::vector<std::string> QemuCommand(const v1::MicroVmSettings& settings,
                                     const ResourceLimits& limits) {
  std::string boot = "console=ttyS0 quiet panic=-1 reboot=t";
  if (IsEmulated(settings)) {
    static const uint64_t khz = CycleCounterKhz();
    absl::StrAppend(&boot, " tsc=reliable tsc_early_khz=", khz);
  }
  const uint32_t cores = std::clamp((limits.cpu_percent + 99) / 100, 1U,
                                    std::max(std::thread::hardware_concurrency(), 1U));
  std::vector<std::string> command = absl::StrSplit(
      absl::StrCat(IsEmulated(settings) ? "-accel tcg,tb-size=128 -cpu max"
                                        : "-accel kvm -cpu host,-vmx,-svm",
                   " -machine microvm,acpi=on,rtc=on -m ", GuestBytes(limits) / kMiB, " -smp ",
                   cores,
                   " -nodefaults -no-user-config -no-reboot -display none -nic none"
                   " -global virtio-mmio.force-legacy=false"
                   " -chardev socket,id=console,fd=1 -serial chardev:console"
                   " -chardev socket,id=port,fd=3 -device virtio-serial-device,max_ports=2"
                   " -device virtserialport,chardev=port"
                   " -device virtio-blk-device,drive=disk"
                   " -drive id=disk,if=none,format=raw,readonly=on,file.locking=off,file=/",
                   vm::kDisk, " -kernel /", vm::kKernel, " -initrd /", vm::kInitrd, " -append"),
      ' ');
  command.insert(command.begin(), QemuPath(settings));
  command.push_back(boot + " -- sandy-guest");
  return command;
}

// Returns a mount's source inside the guest. The image is on the guest's disk, and everything else
// is exported from the same path in the outer sandbox.
std::string SourceInGuest(const jail::Mount& mount, const Image& image, bool host_programs,
                          vm::Plan& plan) {
  const std::string& target = mount.target();
  if (mount.kind() == jail::Mount::TMPFS || mount.kind() == jail::Mount::PROC) return "";
  if (mount.kind() == jail::Mount::DEVICE) return "/" + target;
  if (target == guest::kImageAside) return vm::kImageMount;
  const bool in_image = host_programs ? target == "node_modules"
                                      : access((image.Root() + "/" + target).c_str(), F_OK) == 0;
  if (in_image) return absl::StrCat(vm::kImageMount, "/", target);
  plan.add_exports(target);
  return absl::StrCat(vm::kExportsMount, "/", target);
}

}  // namespace

std::string QemuPath(const v1::MicroVmSettings& settings) {
  return settings.qemu().empty() ? "/usr/bin/qemu-system-x86_64" : settings.qemu();
}

ResourceLimits LimitsAroundGuest(const ResourceLimits& inside) {
  return {GuestBytes(inside) + kQemuBytes, inside.cpu_percent, /*pids=*/256};
}

absl::StatusOr<vm::Plan> PlanMicroVm(const Installation& installation,
                                     const v1::MicroVmSettings& settings, const SandboxSpec& spec,
                                     uid_t uid) {
  vm::Plan plan;
  for (std::string& word : QemuCommand(settings, spec.limits)) plan.add_qemu(std::move(word));
  vm::Boot& boot = *plan.mutable_boot();
  *boot.mutable_limits() = ToMessage(spec.limits);
  ASSIGN_OR_RETURN(*boot.mutable_launch(), LaunchOf(spec));
  ASSIGN_OR_RETURN(JailPlan native, PlanSandbox(installation, spec, uid, ImagePlace::kBound));
  jail::JailSpec& jail = *boot.mutable_jail() = native.spec();

  // Folders are attached to the outer sandbox, which also decides what can be written.
  for (const std::string& path : jail.mount_points()) {
    jail::Mount& mount = *jail.add_mounts();
    mount.set_kind(path == guest::kScripts ? jail::Mount::READ_ONLY : jail::Mount::WRITABLE);
    mount.set_target(path);
  }
  jail.clear_mount_points();
  for (jail::Mount& mount : *jail.mutable_mounts()) {
    mount.clear_source_fd();
    boot.add_sources(SourceInGuest(mount, *spec.image, spec.host_programs, plan));
  }
  return plan;
}

}  // namespace sandy
