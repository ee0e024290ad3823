#include "sandyd/backends/microvm.h"

#include <sys/utsname.h>

#include <atomic>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/synchronization/mutex.h>

#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/base/microvm_layout.h"
#include "lib/base/sandbox_layout.h"
#include "lib/base/trusted_path.h"
#include "sandyd/backends/guest_kernel.h"
#include "sandyd/backends/host_programs.h"
#include "sandyd/backends/jailed_sandbox.h"
#include "sandyd/backends/microvm_plan.h"
#include "sandyd/backends/microvm_sandbox.h"
#include "sandyd/backends/sandbox_plan.h"
#include "sandyd/image/builder_jail.h"
#include "sandyd/image/seal.h"

namespace sandy {
namespace {

constexpr const char* kMakeErofs = "/usr/bin/mkfs.erofs";
// make-initrd.sh runs these two.
constexpr const char* kCpio = "/bin/cpio";
constexpr const char* kModprobe = "/sbin/modprobe";

std::string DiskOf(const Image& image) { return image.folder + "/root.erofs"; }

absl::Status Need(const std::string& path, absl::string_view remedy, int mode = X_OK) {
  if (access(path.c_str(), mode) == 0) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat("there is no ", path, "; ", remedy));
}

class MicroVmBackend final : public Backend {
 public:
  MicroVmBackend(const Installation& installation, Jailer& jailer, v1::MicroVmSettings settings,
                 std::string folder)
      : installation_(installation),
        jailer_(jailer),
        settings_(std::move(settings)),
        folder_(std::move(folder)) {}

  absl::StatusOr<std::string> Describe() override {
    const absl::StatusOr<GuestKernel> kernel = CheckHost();
    RETURN_IF_ERROR(WithCode(absl::StatusCode::kUnavailable,
                             Annotate(kernel.status(), "the microVM cannot be used")));
    return absl::StrCat("QEMU on ", IsEmulated(settings_) ? "TCG (no security boundary)" : "KVM",
                        ", ", BaseName(kernel->path), last_boot_.load());
  }

  absl::Status Provision(const Image& image) override {
    const absl::MutexLock lock(&mutex_);
    if (!has_kernel_) {
      RETURN_IF_ERROR(Annotate(CopyKernel(image), "cannot make the guest's initrd"));
    }
    has_kernel_ = true;
    if (access(DiskOf(image).c_str(), F_OK) == 0) return absl::OkStatus();
    return Annotate(MakeDisk(image), "cannot make the guest's disk");
  }

 private:
  absl::StatusOr<GuestKernel> CheckHost() const {
    RETURN_IF_ERROR(jailer_.Describe().status());
    if (utsname host = {}; uname(&host) < 0 || absl::string_view(host.machine) != "x86_64") {
      return absl::UnavailableError("QEMU has its microvm machine only for x86-64");
    }
    if (!absl::StartsWith(QemuPath(settings_), "/usr/")) {
      return absl::UnavailableError("the policy's microvm.qemu must lie under /usr");
    }
    RETURN_IF_ERROR(Need(QemuPath(settings_), "install qemu-system-x86"));
    RETURN_IF_ERROR(Need(kMakeErofs, "install erofs-utils"));
    RETURN_IF_ERROR(Need(kCpio, "install cpio"));
    RETURN_IF_ERROR(Need(kModprobe, "install kmod"));
    if (!IsEmulated(settings_)) RETURN_IF_ERROR(Need("/dev/kvm", "turn virtualisation on", F_OK));
    return FindGuestKernel(settings_, installation_);
  }

  // Copies the kernel once per start of the daemon, so that an upgrade on disk cannot leave the
  // kernel and its modules mismatched.
  absl::Status CopyKernel(const Image& image) const {
    ASSIGN_OR_RETURN(const GuestKernel kernel, CheckHost());
    ASSIGN_OR_RETURN(const UniqueFd folder, OpenTrusted(folder_, /*create_mode=*/0700));
    ASSIGN_OR_RETURN(const std::string code, ReadFile(kernel.path, 256 * kMiB));
    RETURN_IF_ERROR(jailer_.CheckRoom(folder.get(), code.size()));
    RETURN_IF_ERROR(ReplaceFile(folder_ + "/kernel", code, 0644));

    JailPlan plan(jail::JailSpec::GUEST, {"/bin/sh", "/make-initrd.sh"}, {"PATH=/usr/bin:/bin"});
    plan.spec().set_max_file_bytes(256 * kMiB);
    RETURN_IF_ERROR(plan.Bind(installation_.make_initrd, "make-initrd.sh"));
    RETURN_IF_ERROR(plan.Bind(installation_.agent, "agent"));
    if (!kernel.modules.empty()) {
      RETURN_IF_ERROR(plan.Bind(kernel.modules, "kernel/lib/modules/guest"));
    }
    return MakeInJail(image, std::move(plan), folder_ + "/initrd");
  }

  absl::Status MakeDisk(const Image& image) const {
    JailPlan plan(jail::JailSpec::GUEST,
                  {kMakeErofs, "--quiet", "--all-root", "-x-1", "/build/output",
                   guest::Inside(guest::kImageAside)},
                  {});
    plan.spec().set_max_file_bytes(2 * image.manifest.bytes() + 1024 * kMiB);
    return MakeInJail(image, std::move(plan), DiskOf(image));
  }

  // Runs a program of the host in a jail with no network, and moves the file that it writes at
  // /build/output to `target`.
  absl::Status MakeInJail(const Image& image, JailPlan plan, const std::string& target) const {
    const std::string work = DirName(target) + "/staging";
    ASSIGN_OR_RETURN(UidPool::Lease uid, jailer_.AcquireUid());
    RETURN_IF_ERROR(RemoveTree(work));
    RETURN_IF_ERROR(MakeWorkFolder(work, *uid));
    const absl::Cleanup tidy = [&work] { LogIfError(RemoveTree(work), "tidy " + work); };
    RETURN_IF_ERROR(BindHostPrograms(image, plan));
    RETURN_IF_ERROR(plan.Bind(work, "build", jail::Mount::WRITABLE));
    RETURN_IF_ERROR(plan.AddProcAndDevices());
    plan.AddTmpfs("tmp", 256 * kMiB);
    RETURN_IF_ERROR(RunBuilder(
        jailer_, /*quota_owner=*/std::nullopt, uid, std::move(plan), absl::Minutes(10),
        [](const std::string&) {}, [] { return true; }));

    RETURN_IF_ERROR(SealTree(work).status());
    const std::string output = work + "/output";
    ASSIGN_OR_RETURN(const UniqueFd file, Open(output, O_RDONLY));
    RETURN_IF_ERROR(Sys(fsync(file.get()), "fsync"));
    return Sys(rename(output.c_str(), target.c_str()), "rename");
  }

  absl::StatusOr<std::unique_ptr<Sandbox>> Build(const SandboxSpec& spec) override {
    ASSIGN_OR_RETURN(FdPair status, MakeSocketPair());
    ASSIGN_OR_RETURN(std::unique_ptr<Sandbox> outer, StartQemu(spec, status.second.get()));
    status.second.Reset();
    const uint32_t seconds = settings_.has_boot_seconds() ? settings_.boot_seconds()
                             : IsEmulated(settings_)      ? 120
                                                          : 20;
    absl::StatusOr<std::unique_ptr<Sandbox>> sandbox =
        AwaitGuest(spec, std::move(outer), std::move(status.first), absl::Seconds(seconds));
    last_boot_ = sandbox.ok() ? "" : "; the last guest did not boot";
    if (absl::IsDeadlineExceeded(sandbox.status())) {
      return absl::UnavailableError(absl::StrCat(
          "the microVM did not boot in ", seconds, " s, which is the policy's microvm.boot_seconds",
          IsEmulated(settings_) ? ""
                                : ". A host that is itself a guest can have a /dev/kvm that "
                                  "does not work"));
    }
    RETURN_IF_ERROR(Annotate(sandbox.status(), "the microVM did not boot"));
    return sandbox;
  }

  // Starts the outer sandbox. It is the one that the native back end would build, but with the
  // host's programs, and with sandy-relay instead of Node.
  absl::StatusOr<std::unique_ptr<Sandbox>> StartQemu(const SandboxSpec& spec, int status) const {
    ASSIGN_OR_RETURN(const UidPool::Lease uid, jailer_.AcquireUid());
    ASSIGN_OR_RETURN(const vm::Plan guest, PlanMicroVm(installation_, settings_, spec, *uid));
    SandboxSpec outer = spec;
    outer.host_programs = true;
    outer.files = {{vm::kPlan, guest.SerializeAsString()}};
    ASSIGN_OR_RETURN(JailPlan plan, PlanSandbox(installation_, outer, *uid, ImagePlace::kBound));
    plan.spec().set_profile(jail::JailSpec::VMM);
    plan.spec().set_kvm(!IsEmulated(settings_));
    RETURN_IF_ERROR(plan.Bind(installation_.relay, vm::kRelay));
    RETURN_IF_ERROR(plan.Bind(folder_ + "/kernel", vm::kKernel));
    RETURN_IF_ERROR(plan.Bind(folder_ + "/initrd", vm::kInitrd));
    RETURN_IF_ERROR(plan.Bind(DiskOf(*spec.image), vm::kDisk));

    guest::Launch launch;
    launch.add_argv(guest::Inside(vm::kRelay));
    *launch.mutable_listeners() = spec.launch.listeners();
    const auto start = [&](JailPlan whole) {
      return jailer_.Start(uid, std::move(whole), LimitsAroundGuest(spec.limits), spec.quota_owner);
    };
    return LaunchSandbox(outer, std::move(plan), start, launch, {status});
  }

  const Installation& installation_;
  Jailer& jailer_;
  const v1::MicroVmSettings settings_;
  const std::string folder_;

  std::atomic<const char*> last_boot_ = "; no guest has booted yet";
  absl::Mutex mutex_;
  bool has_kernel_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace

std::unique_ptr<Backend> MakeMicroVmBackend(const Installation& installation, Jailer& jailer,
                                            const v1::MicroVmSettings& settings,
                                            std::string folder) {
  return std::make_unique<MicroVmBackend>(installation, jailer, settings, std::move(folder));
}

}  // namespace sandy
