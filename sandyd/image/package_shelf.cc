#include "sandyd/image/package_shelf.h"

#include <absl/cleanup/cleanup.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/trusted_path.h"
#include "policy/packages.h"
#include "sandyd/image/seal.h"

namespace sandy {
namespace {

constexpr const char* kStaging = "/staging";
constexpr size_t kMaxInstallsAtOnce = 4;
constexpr int kMaxInstallsForOneUser = 2;
constexpr absl::Duration kMaxInstallTime = absl::Minutes(10);
constexpr uint64_t kScratchBytes = 1024 * kMiB;

}  // namespace

absl::StatusOr<std::unique_ptr<PackageShelf>> PackageShelf::Open(const std::string& folder,
                                                                 const Installation& installation,
                                                                 Jailer& jailer,
                                                                 audit::Log& audit) {
  RETURN_IF_ERROR(OpenTrusted(folder, /*create_mode=*/0700).status());
  RETURN_IF_ERROR(RemoveTree(folder + kStaging));
  RETURN_IF_ERROR(OpenTrusted(folder + kStaging, /*create_mode=*/0700).status());
  return std::make_unique<PackageShelf>(folder, installation, jailer, audit);
}

absl::StatusOr<InstalledPackage> PackageShelf::Find(const std::string& spec) const {
  ASSIGN_OR_RETURN(const std::string integrity, ReadFile(PathOf(spec) + "/integrity", 1 * kKiB));
  return InstalledPackage{PathOf(spec), Printable(integrity)};
}

absl::StatusOr<InstalledPackage> PackageShelf::Install(const std::string& spec, const Image& image,
                                                       const audit::Subject& who,
                                                       const Progress& progress,
                                                       const std::function<bool()>& goes_on) {
  // `progress` waits for a client. Others may need this package or this slot, so it is not called
  // while they are held.
  progress("installing " + spec);
  const auto is_mine = [&who](const auto& install) { return install.second == who.uid; };
  std::unique_lock lock(mutex_);
  while (installing_.contains(spec) || installing_.size() == kMaxInstallsAtOnce ||
         std::ranges::count_if(installing_, is_mine) == kMaxInstallsForOneUser) {
    if (!goes_on()) return absl::CancelledError("the wait was given up");
    finished_.wait_for(lock, std::chrono::milliseconds(50));
  }
  if (auto found = Find(spec); !absl::IsNotFound(found.status())) return found;
  installing_[spec] = who.uid;
  lock.unlock();
  const absl::Cleanup leave = [&] {
    lock.lock();
    installing_.erase(spec);
    finished_.notify_all();
  };

  const auto record = [&](const char* outcome, audit::Fields more) {
    more.insert(more.begin(), {{"package", spec}, {"outcome", outcome}});
    return audit_.Append("package_install", who, more).status();
  };
  RETURN_IF_ERROR(record("started", {}));
  const absl::StatusOr<std::string> tree = Build(spec, image, goes_on);
  absl::StatusOr<InstalledPackage> installed = tree.ok() ? Find(spec) : tree.status();
  RETURN_IF_ERROR(installed.ok()
                      ? record("ok", {{"integrity", installed->integrity}, {"treeSha256", *tree}})
                      : record("failed", {}));
  return installed;
}

absl::StatusOr<std::string> PackageShelf::Build(const std::string& spec, const Image& image,
                                                const std::function<bool()>& goes_on) {
  const std::string name = policy::PinnedPackageName(spec);
  if (name.empty()) return absl::InvalidArgumentError(Quote(spec) + " is not name@1.2.3");
  const std::string work = folder_ + kStaging + "/" + RandomHex(16);
  ASSIGN_OR_RETURN(const UidPool::Lease uid, jailer_.AcquireUid());
  const absl::Cleanup tidy = [&work] { LogIfError(RemoveTree(work), "tidy an installation"); };
  RETURN_IF_ERROR(MakeWorkFolder(work, *uid));

  ASSIGN_OR_RETURN(JailPlan plan, PlanBuilder(installation_, image.Root(), work,
                                              {"server.js", name, spec.substr(name.size() + 1)},
                                              /*downloads=*/true));
  plan.AddTmpfs("scratch", kScratchBytes);
  RETURN_IF_ERROR(RunBuilder(
      jailer_, uid, std::move(plan), kMaxInstallTime, [](const std::string&) {}, goes_on));

  const std::string built = work + "/out";
  ASSIGN_OR_RETURN(const SealedTree tree, SealTree(built));
  // The tree reaches the disk before the name that vouches for it.
  ASSIGN_OR_RETURN(const UniqueFd shelf, sandy::Open(folder_, O_RDONLY | O_DIRECTORY));
  RETURN_IF_ERROR(Sys(syncfs(shelf.get()), "sync the package"));
  const std::string home = PathOf(spec);
  RETURN_IF_ERROR(Sys(rename(built.c_str(), home.c_str()), "shelve the package"));
  return tree.digest;
}

std::string PackageShelf::PathOf(const std::string& spec) const {
  return folder_ + "/" + Sha256Hex(spec);
}

}  // namespace sandy
