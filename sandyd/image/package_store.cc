#include "sandyd/image/package_store.h"

#include <sys/stat.h>

#include <absl/cleanup/cleanup.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/trusted_path.h"
#include "policy/packages.h"
#include "policy/pypi.h"
#include "sandyd/image/pip_jail.h"
#include "sandyd/image/seal.h"

namespace sandy {
namespace {

constexpr const char* kStaging = "/staging";
constexpr size_t kMaxInstallsAtOnce = 4;
constexpr int kMaxInstallsForOneUser = 2;
constexpr absl::Duration kMaxInstallTime = absl::Minutes(10);
constexpr uint64_t kMaxInstallBytes = 1024 * kMiB;

// Beside each package's folder is a file that holds its spec, and was last modified at its last
// use.
constexpr const char* kLastUse = ".used";

// Only updates the timestamp of an existing file, so that a full disk does not make a package look
// unused.
absl::Status NoteUse(const std::string& home, const std::string& spec) {
  ASSIGN_OR_RETURN(const UniqueFd file, Open(home + kLastUse, O_WRONLY | O_CREAT, 0600));
  RETURN_IF_ERROR(Sys(futimens(file.get(), nullptr), "note a package's use"));
  return lseek(file.get(), 0, SEEK_END) == 0 ? WriteAll(file.get(), spec) : absl::OkStatus();
}

// Packages that an earlier release installed have npm's record of where they came from, which may
// hold a token. Each tree is sealed, so no link is followed.
absl::Status RemoveRegistryAddresses(const std::string& folder) {
  ASSIGN_OR_RETURN(const UniqueFd store, Open(folder, O_PATH | O_DIRECTORY));
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(store.get()));
  for (const std::string& name : names) {
    const std::string record = name + "/node_modules/.package-lock.json";
    if (unlinkat(store.get(), record.c_str(), 0) < 0 && errno != ENOENT && errno != ENOTDIR) {
      return ErrnoError("remove " + record);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<PackageStore>> PackageStore::Open(const std::string& folder,
                                                                 const Installation& installation,
                                                                 const policy::LivePolicy& policy,
                                                                 Jailer& jailer,
                                                                 audit::Log& audit) {
  RETURN_IF_ERROR(OpenTrusted(folder, /*create_mode=*/0700).status());
  RETURN_IF_ERROR(RemoveTree(folder + kStaging));
  RETURN_IF_ERROR(OpenTrusted(folder + kStaging, /*create_mode=*/0700).status());
  RETURN_IF_ERROR(RemoveRegistryAddresses(folder));
  return std::make_unique<PackageStore>(folder, installation, policy, jailer, audit);
}

absl::StatusOr<InstalledPackage> PackageStore::Find(const PackageKey& key) {
  const absl::MutexLock lock(&mutex_);
  return Hold(key);
}

absl::StatusOr<InstalledPackage> PackageStore::Hold(const PackageKey& key) {
  const std::string home = PathOf(key);
  ASSIGN_OR_RETURN(const std::string integrity, ReadFile(home + "/integrity", 1 * kKiB));
  LogIfError(NoteUse(home, key.spec), key.spec);
  std::shared_ptr<const std::string> folder = held_[home].lock();
  if (!folder) held_[home] = folder = std::make_shared<const std::string>(home);
  return InstalledPackage{std::move(folder), Printable(integrity)};
}

absl::Status PackageStore::RemoveUnusedSince(absl::Time cutoff) {
  ASSIGN_OR_RETURN(const UniqueFd store, sandy::Open(folder_, O_PATH | O_DIRECTORY));
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(store.get()));
  absl::Status status;
  for (const std::string& name : names) {
    if (name.size() != Sha256Hex("").size()) continue;
    // Move it first, so that a half-removed tree is never named after a package.
    const std::string aside = folder_ + kStaging + "/" + RandomHex(16);
    absl::ReleasableMutexLock lock(&mutex_);
    const absl::StatusOr<bool> moved = MoveIfUnused(folder_ + "/" + name, cutoff, aside);
    lock.Release();
    status.Update(moved.value_or(false) ? RemoveTree(aside) : moved.status());
  }
  return status;
}

absl::StatusOr<bool> PackageStore::MoveIfUnused(const std::string& home, absl::Time cutoff,
                                                const std::string& aside) {
  if (installing_.contains(home)) return false;
  const std::string last_use = home + kLastUse;
  const auto held = held_.find(home);
  struct stat info = {};
  // A package released since the last sweep counts as used until now. So does one with no record of
  // its last use, as after an upgrade.
  if (held != held_.end() || stat(last_use.c_str(), &info) < 0) {
    if (held != held_.end() && held->second.expired()) held_.erase(held);
    RETURN_IF_ERROR(NoteUse(home, ""));
    return false;
  }
  if (absl::TimeFromTimespec(info.st_mtim) >= cutoff) return false;
  const audit::Fields fields = {
      {"package", Printable(ReadFile(last_use, 1 * kKiB).value_or(""))},
      {"integrity", Printable(ReadFile(home + "/integrity", 1 * kKiB).value_or(""))}};
  RETURN_IF_ERROR(audit_.Append("package_remove", audit::DaemonSubject(), fields).status());
  RETURN_IF_ERROR(Sys(unlink(last_use.c_str()), "remove " + last_use));
  RETURN_IF_ERROR(Sys(rename(home.c_str(), aside.c_str()), "remove " + home));
  return true;
}

absl::StatusOr<InstalledPackage> PackageStore::Install(const PackageKey& key, const Image& image,
                                                       const audit::Subject& who,
                                                       const QuotaOwner& quota_owner,
                                                       const Progress& progress,
                                                       const std::function<bool()>& goes_on) {
  // `progress` can block on a client, so call it before taking the package or an install slot,
  // which others may need.
  progress("installing " + key.spec);
  const std::string home = PathOf(key);
  const auto is_mine = [&who](const auto& install) { return install.second == who.uid; };
  absl::ReleasableMutexLock lock(&mutex_);
  while (installing_.contains(home) || installing_.size() == kMaxInstallsAtOnce ||
         std::ranges::count_if(installing_, is_mine) == kMaxInstallsForOneUser) {
    if (!goes_on()) return absl::CancelledError("the wait was given up");
    finished_.WaitFor(&mutex_, absl::Milliseconds(50));
  }
  if (auto found = Hold(key); !absl::IsNotFound(found.status())) return found;
  installing_[home] = who.uid;
  lock.Release();
  const absl::Cleanup leave = [&] {
    const absl::MutexLock leave_lock(&mutex_);
    installing_.erase(home);
    finished_.SignalAll();
  };

  const auto record = [&](const char* outcome, audit::Fields more) {
    more.insert(more.begin(), {{"package", key.spec}, {"outcome", outcome}});
    if (key.python) more.push_back({"python", key.python->path});
    return audit_.Append("package_install", who, more).status();
  };
  RETURN_IF_ERROR(record("started", {}));
  const absl::StatusOr<std::string> tree = Build(key, image, quota_owner, goes_on);
  absl::StatusOr<InstalledPackage> installed = tree.ok() ? Find(key) : tree.status();
  RETURN_IF_ERROR(installed.ok()
                      ? record("ok", {{"integrity", installed->integrity}, {"treeSha256", *tree}})
                      : record("failed", {}));
  return installed;
}

absl::StatusOr<std::string> PackageStore::Build(const PackageKey& key, const Image& image,
                                                const QuotaOwner& quota_owner,
                                                const std::function<bool()>& goes_on) {
  const std::string work = folder_ + kStaging + "/" + RandomHex(16);
  ASSIGN_OR_RETURN(const UidPool::Lease uid, jailer_.AcquireUid());
  const absl::Cleanup tidy = [&work] { LogIfError(RemoveTree(work), "tidy an installation"); };
  RETURN_IF_ERROR(MakeWorkFolder(work, *uid));

  ASSIGN_OR_RETURN(std::vector<JailPlan> stages, PlanStages(key, image, work));
  const absl::Time start = absl::Now();
  for (JailPlan& stage : stages) {
    const absl::Duration spent = absl::Trunc(absl::Now() - start, absl::Seconds(1));
    RETURN_IF_ERROR(RunBuilder(
        jailer_, quota_owner, uid, std::move(stage), kMaxInstallTime - spent,
        [](const std::string&) {}, goes_on));
  }

  const std::string built = work + "/out";
  ASSIGN_OR_RETURN(const SealedTree tree, SealTree(built));
  // Sync the tree before renaming it, so that a crash cannot leave an incomplete package installed.
  ASSIGN_OR_RETURN(const UniqueFd store, sandy::Open(folder_, O_RDONLY | O_DIRECTORY));
  RETURN_IF_ERROR(Sys(syncfs(store.get()), "sync the package"));
  const std::string home = PathOf(key);
  RETURN_IF_ERROR(Sys(rename(built.c_str(), home.c_str()), "shelve the package"));
  return tree.digest;
}

absl::StatusOr<std::vector<JailPlan>> PackageStore::PlanStages(const PackageKey& key,
                                                               const Image& image,
                                                               const std::string& work) const {
  const std::shared_ptr<const policy::Policy> current = policy_.Get();
  const v1::NetworkSettings& network = current->proto().network();
  std::vector<JailPlan> stages;
  if (const auto pypi = policy::PypiPackage::Parse(key.spec); pypi && key.python) {
    const PipJails pip = {installation_, image, *key.python, *pypi, work, kMaxInstallBytes};
    ASSIGN_OR_RETURN(JailPlan download, pip.PlanDownload(network));
    ASSIGN_OR_RETURN(JailPlan install, pip.PlanInstall());
    stages.push_back(std::move(download));
    stages.push_back(std::move(install));
    return stages;
  }
  const std::string name = policy::PinnedPackageName(key.spec);
  if (name.empty()) return absl::InvalidArgumentError(Quote(key.spec) + " is not name@1.2.3");
  ASSIGN_OR_RETURN(JailPlan npm,
                   PlanBuilder(installation_, image.Root(), work,
                               {"server.js", name, key.spec.substr(name.size() + 1)}, &network));
  npm.AddTmpfs("scratch", kMaxInstallBytes);
  stages.push_back(std::move(npm));
  return stages;
}

std::string PackageStore::PathOf(const PackageKey& key) const {
  const std::optional<policy::PypiPackage> pypi = policy::PypiPackage::Parse(key.spec);
  return folder_ + "/" +
         Sha256Hex(pypi && key.python ? pypi->Identity() + " " + key.python->identity : key.spec);
}

}  // namespace sandy
