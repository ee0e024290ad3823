#include "sandyd/backends/guest_kernel.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <map>
#include <optional>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/microvm_layout.h"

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

// The "newc" format, which the kernel documents in buffer-format.rst.
void AddEntry(std::string& archive, const std::string& name, mode_t mode, absl::string_view data) {
  const auto pad = [&archive] { archive.resize((archive.size() + 3) / 4 * 4); };
  archive += "070701";
  // Inode, mode, uid, gid, links, time, size, four device numbers, the name's size, a checksum.
  for (const size_t field : std::initializer_list<size_t>{0, mode, 0, 0, 1, 0, data.size(), 0, 0, 0,
                                                          0, name.size() + 1, 0}) {
    absl::StrAppendFormat(&archive, "%08x", field);
  }
  archive.append(name).push_back('\0');
  pad();
  absl::StrAppend(&archive, data);
  pad();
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
  if (!kernel->modules.empty()) files.push_back(kernel->modules + "/modules.dep");
  for (const std::string& file : files) {
    RETURN_IF_ERROR(Sys(access(file.c_str(), R_OK), file));
    RETURN_IF_ERROR(installation.CheckTrust(file));
  }
  return *std::move(kernel);
}

std::vector<std::string> NeededModules(absl::string_view dependencies) {
  // Each line is "FILE: WHAT IT NEEDS", to be loaded from the last to the first.
  std::map<std::string, std::vector<std::string>> chains;
  for (const absl::string_view line : absl::StrSplit(dependencies, '\n')) {
    std::vector<std::string> files = absl::StrSplit(line, absl::ByAnyChar(": "), absl::SkipEmpty());
    if (files.empty()) continue;
    const std::string name = BaseName(files.front());
    chains[name.substr(0, name.find('.'))].assign(files.rbegin(), files.rend());
  }
  std::vector<std::string> needed;
  // EROFS requests the CRC driver at run time, so modules.dep does not list it as a dependency.
  for (const char* driver :
       {"virtio_mmio", "virtio_blk", "virtio_console", "crc32c_generic", "erofs", "fuse"}) {
    for (const std::string& file : chains[driver]) {
      if (std::ranges::count(needed, file) == 0) needed.push_back(file);
    }
  }
  return needed;
}

absl::StatusOr<std::string> MakeInitrd(const GuestKernel& kernel, const std::string& agent) {
  std::string archive;
  ASSIGN_OR_RETURN(const std::string init, ReadFile(agent, 64 * kMiB));
  AddEntry(archive, "init", S_IFREG | 0755, init);
  AddEntry(archive, vm::kModules, S_IFDIR | 0755, "");
  if (!kernel.modules.empty()) {
    ASSIGN_OR_RETURN(const std::string listed,
                     ReadFile(kernel.modules + "/modules.dep", 16 * kMiB));
    int order = 0;
    for (const std::string& file : NeededModules(listed)) {
      ASSIGN_OR_RETURN(const std::string code, ReadFile(kernel.modules + "/" + file, 64 * kMiB));
      AddEntry(archive, absl::StrFormat("%s/%02d-%s", vm::kModules, order++, BaseName(file)),
               S_IFREG | 0644, code);
    }
  }
  AddEntry(archive, "TRAILER!!!", 0, "");
  return archive;
}

}  // namespace sandy
