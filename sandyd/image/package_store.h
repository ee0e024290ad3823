#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "lib/sync/steady_cond_var.h"
#include "policy/live.h"
#include "sandyd/audit/log.h"
#include "sandyd/image/builder_jail.h"
#include "sandyd/image/image.h"
#include "sandyd/runtimes/host_tools.h"

namespace sandy {

struct PackageKey {
  std::string spec;                  // "name@1.2.3", or "pypi:name@1.2.3" in its normal form.
  std::optional<HostPython> python;  // Only for a package from PyPI, which is installed for it.
};

struct InstalledPackage {
  // A sealed folder, with node_modules or a virtual environment. It stays on disk as long as this
  // pointer is held.
  std::shared_ptr<const std::string> folder;
  std::string integrity;  // Of the package's own archive.
};

// The npm and PyPI packages of third-party MCP servers. Each version is installed once, for all
// users. Thread-safe.
class PackageStore {
 public:
  // Also removes whatever a crash left behind.
  static absl::StatusOr<std::unique_ptr<PackageStore>> Open(const std::string& folder,
                                                            const Installation& installation,
                                                            const policy::LivePolicy& policy,
                                                            Jailer& jailer, audit::Log& audit);
  PackageStore(std::string folder, const Installation& installation,
               const policy::LivePolicy& policy, Jailer& jailer, audit::Log& audit)
      : folder_(std::move(folder)),
        installation_(installation),
        policy_(policy),
        jailer_(jailer),
        audit_(audit) {}

  // NOT_FOUND if it is not installed. Updates the package's last use.
  absl::StatusOr<InstalledPackage> Find(const PackageKey& key);

  // Waits for anyone else who is installing the same, and installs it if it is still missing.
  absl::StatusOr<InstalledPackage> Install(const PackageKey& key, const Image& image,
                                           const audit::Subject& who, const QuotaOwner& quota_owner,
                                           const Progress& progress,
                                           const std::function<bool()>& goes_on);

  // Removes each package that has been unused since `cutoff`, and updates the last use of those in
  // use now.
  absl::Status RemoveUnusedSince(absl::Time cutoff);

 private:
  absl::StatusOr<InstalledPackage> Hold(const PackageKey& key)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Gives whether it moved the package in `home` to `aside`.
  absl::StatusOr<bool> MoveIfUnused(const std::string& home, absl::Time cutoff,
                                    const std::string& aside) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // Gives the hash of the tree.
  absl::StatusOr<std::string> Build(const PackageKey& key, const Image& image,
                                    const QuotaOwner& quota_owner,
                                    const std::function<bool()>& goes_on);
  absl::StatusOr<std::vector<JailPlan>> PlanStages(const PackageKey& key, const Image& image,
                                                   const std::string& work) const;
  std::string PathOf(const PackageKey& key) const;

  const std::string folder_;
  const Installation& installation_;
  const policy::LivePolicy& policy_;
  Jailer& jailer_;
  audit::Log& audit_;

  absl::Mutex mutex_;
  SteadyCondVar finished_;
  // Maps each package's folder to the user installing it.
  std::map<std::string, uid_t> installing_ ABSL_GUARDED_BY(mutex_);
  // By folder.
  std::map<std::string, std::weak_ptr<const std::string>> held_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
