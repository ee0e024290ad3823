#pragma once

#include <sys/types.h>

#include <string>

#include "lib/base/status.h"

namespace sandy {

// The key behind the tags in masks such as "[masked:1a2b3c4d]". It is kept on disk, so that one
// secret has one tag across runs and restarts.
class MaskTagKey {
 public:
  // Makes the file if there is none.
  static absl::StatusOr<MaskTagKey> Open(const std::string& path);

  // Derives a user's key. It reveals nothing about the host's key or another user's, so tags cannot
  // be compared between users.
  std::string ForUser(uid_t uid) const;

 private:
  explicit MaskTagKey(absl::string_view key) : key_(key) {}

  std::string key_;
};

}  // namespace sandy
