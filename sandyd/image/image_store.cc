#include "sandyd/image/image_store.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/base/trusted_path.h"
#include "sandyd/image/compatibility.h"
#include "sandyd/image/seal.h"

namespace sandy {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCurrent = "current";
constexpr const char* kManifest = "/manifest";

}  // namespace

absl::StatusOr<std::unique_ptr<ImageStore>> ImageStore::Open(const std::string& folder) {
  RETURN_IF_ERROR(OpenTrusted(folder, /*create_mode=*/0700).status());
  auto store = std::make_unique<ImageStore>(folder);

  image::Manifest manifest;
  const std::string link = fs::path(folder) / kCurrent;
  const absl::StatusOr<std::string> stored = ReadFile(link + kManifest, 4 * kKiB);
  if (!absl::IsNotFound(stored.status())) RETURN_IF_ERROR(stored.status());
  if (stored.ok() && manifest.ParseFromString(*stored) && !manifest.id().empty()) {
    ASSIGN_OR_RETURN(Image image, LoadImage(fs::path(folder) / manifest.id(), manifest));
    const absl::MutexLock lock(&store->mutex_);
    store->current_ = std::make_shared<const Image>(std::move(image));
  }
  store->Sweep();
  return store;
}

std::shared_ptr<const Image> ImageStore::Current() const {
  const absl::MutexLock lock(&mutex_);
  return current_;
}

absl::StatusOr<std::string> ImageStore::MakeStaging() const {
  std::string staging = fs::path(folder_) / "staging";
  RETURN_IF_ERROR(RemoveTree(staging));
  RETURN_IF_ERROR(Sys(mkdir(staging.c_str(), 0700), staging));
  return staging;
}

absl::Status ImageStore::Publish(const std::string& built, const image::Manifest& manifest) {
  // Keep an existing tree with the same id, because runs may be using it. It needs replacing only
  // if it is damaged, and then the user can delete the image first.
  const std::string home = fs::path(folder_) / manifest.id();
  if (rename(built.c_str(), home.c_str()) < 0 && errno != ENOTEMPTY) return ErrnoError(home);
  RETURN_IF_ERROR(ReplaceFile(home + kManifest, manifest.SerializeAsString(), 0644));
  ASSIGN_OR_RETURN(Image image, LoadImage(home, manifest));

  // Sync the tree before switching the link, so that a crash cannot leave an incomplete image
  // current.
  ASSIGN_OR_RETURN(const UniqueFd store, sandy::Open(folder_, O_RDONLY | O_DIRECTORY));
  RETURN_IF_ERROR(Sys(syncfs(store.get()), "sync the image"));
  const std::string draft = built + ".link";
  RETURN_IF_ERROR(Sys(symlink(manifest.id().c_str(), draft.c_str()), draft));

  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(Sys(renameat(AT_FDCWD, draft.c_str(), store.get(), kCurrent), "switch images"));
  if (current_) retired_.emplace(current_->manifest.id(), current_);
  current_ = std::make_shared<const Image>(std::move(image));
  return absl::OkStatus();
}

absl::Status ImageStore::Withdraw() {
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(RemoveTree(fs::path(folder_) / kCurrent));
  if (current_) retired_.emplace(current_->manifest.id(), current_);
  current_.reset();
  return absl::OkStatus();
}

bool ImageStore::HasReleased() const {
  const absl::MutexLock lock(&mutex_);
  return std::ranges::any_of(retired_, [](const auto& entry) { return entry.second.expired(); });
}

void ImageStore::Sweep() {
  std::set<std::string> keep;
  {
    const absl::MutexLock lock(&mutex_);
    std::erase_if(retired_, [](const auto& entry) { return entry.second.expired(); });
    for (const auto& [id, image] : retired_) keep.insert(id);
    if (current_) keep.insert({kCurrent, current_->manifest.id()});
  }
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error), end; entry != end; entry.increment(error)) {
    if (keep.contains(entry->path().filename())) continue;
    // Rename it first, so that a half-removed tree is never named after an image's id.
    const fs::path doomed = fs::path(folder_) / "staging";
    LogIfError(RemoveTree(doomed), "sweep images");
    if (rename(entry->path().c_str(), doomed.c_str()) == 0) {
      LogIfError(RemoveTree(doomed), "sweep images");
    }
  }
}

}  // namespace sandy
