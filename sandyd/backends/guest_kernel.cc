#include "sandyd/backends/guest_kernel.h"

#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <optional>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"

namespace sandy {
namespace {

// Finds the newest kernel under `root`, laid out as boot/vmlinuz-VERSION and lib/modules/VERSION.
std::optional<GuestKernel> NewestUnder(const std::string& root) {
  std::string newest;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(root + "/boot", error), end; entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (absl::StartsWith(name, "vmlinuz-") && strverscmp(name.c_str(), newest.c_str()) > 0) {
      newest = name;
    }
  }
  if (newest.empty()) return std::nullopt;
  return GuestKernel{absl::StrCat(root, "/boot/", newest),
                     absl::StrCat(root, "/lib/modules/", absl::StripPrefix(newest, "vmlinuz-"))};
}

// Without a folder of modules, only the guest can tell, and sandy-agent does.
absl::Status CheckDrivers(const GuestKernel& kernel) {
  if (kernel.modules.empty()) return absl::OkStatus();
  // Both lists name a driver as FOLDER/NAME.ko, which a compressor's suffix may follow.
  ASSIGN_OR_RETURN(std::string listed, ReadFile(kernel.modules + "/modules.dep", 64 * kMiB));
  listed += ReadFile(kernel.modules + "/modules.builtin", 64 * kMiB).value_or("");
  std::vector<std::string> missing;
  for (const char* driver : {"virtio_mmio", "virtio_blk", "virtio_console", "erofs", "fuse"}) {
    if (!absl::StrContains(listed, absl::StrCat("/", driver, ".ko"))) missing.emplace_back(driver);
  }
  if (missing.empty()) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat(
      "the guest's kernel, ", kernel.path, ", lacks ", absl::StrJoin(missing, ", "),
      "; install its extra modules, or name another kernel in the policy's microvm.kernel and "
      "microvm.modules"));
}

}  // namespace

absl::StatusOr<GuestKernel> FindGuestKernel(const v1::MicroVmSettings& settings,
                                            const Installation& installation) {
  std::optional<GuestKernel> kernel = GuestKernel{settings.kernel(), settings.modules()};
  if (kernel->path.empty()) kernel = NewestUnder(installation.guest_kernel);
  if (!kernel) kernel = NewestUnder("");
  if (!kernel) {
    return absl::UnavailableError(
        "there is no kernel for the guest; run `scripts/setup --microvm`, or name one in the "
        "policy's microvm.kernel");
  }
  std::vector<std::string> files = {kernel->path};
  if (!kernel->modules.empty()) files.push_back(kernel->modules + "/modules.dep.bin");
  for (const std::string& file : files) {
    RETURN_IF_ERROR(Sys(access(file.c_str(), R_OK), file));
    RETURN_IF_ERROR(installation.CheckTrust(file));
  }
  RETURN_IF_ERROR(CheckDrivers(*kernel));
  return *std::move(kernel);
}

}  // namespace sandy
