#include "sandyd/gateways/resolver_files.h"

#include <sys/stat.h>

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/log.h"

namespace sandy {
namespace {

// Returns a string that changes whenever either file does.
std::string HostVersion() {
  std::string version;
  for (const char* path : {"/etc/resolv.conf", "/etc/hosts"}) {
    struct stat file = {};
    if (stat(path, &file) != 0) file = {};
    absl::StrAppend(&version, file.st_dev, " ", file.st_ino, " ", file.st_size, " ",
                    file.st_ctim.tv_sec, " ", file.st_ctim.tv_nsec, "\n");
  }
  return version;
}

absl::Status WriteCopies(const std::string& folder) {
  if (mkdir(folder.c_str(), 0755) != 0 && errno != EEXIST) return ErrnoError(folder);
  RETURN_IF_ERROR(Sys(chmod(folder.c_str(), 0755), folder));  // Whatever the umask.
  for (const auto& [name, content] : HostResolverFiles()) {
    // A read that failed, as for want of descriptors, must not empty a good copy.
    struct stat original = {};
    if (content.empty() && stat(("/etc/" + name).c_str(), &original) == 0 && original.st_size > 0) {
      return absl::UnavailableError("/etc/" + name + " could not be read");
    }
    const std::string path = absl::StrCat(folder, "/", name);
    const absl::StatusOr<std::string> old = ReadFile(path, content.size());
    if (!old.ok() || *old != content) RETURN_IF_ERROR(ReplaceFile(path, content, 0644));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ResolverFiles::AddTo(JailPlan& plan) {
  const absl::MutexLock lock(&mutex_);
  if (Copy()) return plan.Bind(folder_, "etc");
  plan.AddHostResolver();
  return absl::OkStatus();
}

void ResolverFiles::Refresh() {
  const std::string version = HostVersion();
  const absl::MutexLock lock(&mutex_);
  if (is_failing_ || version != copied_version_) Copy();
}

bool ResolverFiles::Copy() {
  // Read the version first, so that a change during the copy is noticed next time.
  copied_version_ = HostVersion();
  const absl::Status written = WriteCopies(folder_);
  if (!is_failing_)
    LogIfError(written, "gateways cannot follow changes to the host's DNS settings");
  is_failing_ = !written.ok();
  return written.ok();
}

}  // namespace sandy
