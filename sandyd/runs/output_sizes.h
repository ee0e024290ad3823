#pragma once

#include <map>
#include <optional>
#include <tuple>

#include <absl/synchronization/mutex.h>

#include "sandyd/backends/backend.h"

namespace sandy {

// Caches each output folder's size from one run to the next. Thread-safe.
class OutputSizes {
 public:
  // Returns `folder` with its cached size, and removes the entry, so that an interrupted run leaves
  // no stale size.
  UserFolder Take(UserFolder folder) {
    const absl::MutexLock lock(&mutex_);
    if (auto known = sizes_.extract(KeyOf(folder))) folder.size = std::move(known.mapped());
    return folder;
  }

  void Keep(const UserFolder& folder, const std::optional<guest::OutputSize>& size) {
    if (!size) return;
    const absl::MutexLock lock(&mutex_);
    if (sizes_.size() >= kMaxFolders) sizes_.clear();  // Each folder is simply measured again.
    sizes_[KeyOf(folder)] = *size;
  }

 private:
  static constexpr size_t kMaxFolders = 1024;

  using Key = std::tuple<uid_t, std::string, uint64_t, uint64_t>;
  static Key KeyOf(const UserFolder& folder) {
    return {folder.owner.uid(), folder.folder.path(), folder.folder.device(),
            folder.folder.inode()};
  }

  absl::Mutex mutex_;
  std::map<Key, guest::OutputSize> sizes_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
