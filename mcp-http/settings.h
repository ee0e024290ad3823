#pragma once

#include <memory>
#include <mutex>

#include <absl/time/time.h>

#include "client/rpc/daemon.h"

namespace sandy::front {

using Settings = std::shared_ptr<const v1::FrontSettings>;

// The policy's `oidc` block, as sandyd had it at most a second ago. Thread-safe.
class SettingsCache {
 public:
  explicit SettingsCache(const client::Daemon& daemon) : daemon_(daemon) {}

  absl::StatusOr<Settings> Get();

 private:
  const client::Daemon daemon_;
  std::mutex mutex_;
  absl::StatusOr<Settings> last_;
  absl::Time stale_at_ = absl::InfinitePast();
};

}  // namespace sandy::front
