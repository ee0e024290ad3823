#include "mcp-http/settings.h"

#include "lib/base/log.h"
#include "lib/base/time.h"

namespace sandy::front {
namespace {

constexpr absl::Duration kSettingsLifetime = absl::Seconds(1);
constexpr absl::Duration kFailureLifetime = absl::Milliseconds(100);

}  // namespace

absl::StatusOr<Settings> SettingsCache::Get() {
  const std::lock_guard lock(mutex_);
  if (absl::Now() < stale_at_) return last_;
  absl::StatusOr<v1::FrontSettings> fetched = daemon_.GetFrontSettings();
  if (fetched.ok()) {
    last_ = std::make_shared<const v1::FrontSettings>(*std::move(fetched));
  } else {
    if (last_.ok()) LogIfError(fetched.status(), "serving nobody for now");
    last_ = fetched.status();
  }
  stale_at_ = After(last_.ok() ? kSettingsLifetime : kFailureLifetime);
  return last_;
}

}  // namespace sandy::front
