#include "mcp-http/limits.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "lib/base/remote_layout.h"

namespace sandy::front {
namespace {

// A burst may use five seconds' worth at once.
constexpr uint32_t kStrangerRequestsPerSecond = 20;
constexpr uint32_t kUserRequestsPerSecond = 200;
// More than a shim takes, so that a user at that limit can still cancel a call.
constexpr size_t kMaxRequestsPerUser = remote::kMaxCallsPerShim + 16;
// A call holds several copies of its body for as long as it lasts. Small ones are always taken.
constexpr size_t kFreeBodyBytes = 64 * kKiB;
constexpr size_t kMaxBodyBytesPerUser = 16 * kMiB;
constexpr size_t kMaxBodyBytes = 128 * kMiB;
constexpr size_t kMaxCallersTracked = 50'000;

}  // namespace

absl::Status Limits::AdmitStranger(const std::string& address) {
  const std::lock_guard lock(mutex_);
  if (Count(strangers_, address, kStrangerRequestsPerSecond) != nullptr) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      "too many requests without a valid sign-in have come from "
      "your address; wait a few seconds");
}

absl::StatusOr<Limits::Admission> Limits::AdmitUser(const std::string& subject, size_t body_bytes) {
  const std::lock_guard lock(mutex_);
  Usage* const usage = Count(users_, subject, kUserRequestsPerSecond);
  if (usage == nullptr || usage->in_progress == kMaxRequestsPerUser) {
    return absl::ResourceExhaustedError(
        absl::StrCat("you may make ", kUserRequestsPerSecond, " requests a second, and have ",
                     kMaxRequestsPerUser, " in progress; wait a moment"));
  }
  const size_t charged = body_bytes > kFreeBodyBytes ? body_bytes : 0;
  if (usage->body_bytes + charged > kMaxBodyBytesPerUser || body_bytes_ + charged > kMaxBodyBytes) {
    return absl::ResourceExhaustedError("too many large requests are in progress; wait a moment");
  }
  ++usage->in_progress;
  usage->body_bytes += charged;
  body_bytes_ += charged;
  return Admission(usage, [this, charged](Usage* ended) {
    const std::lock_guard release_lock(mutex_);
    --ended->in_progress;
    ended->body_bytes -= charged;
    body_bytes_ -= charged;
  });
}

Limits::Usage* Limits::Count(Usages& usages, const std::string& caller, uint32_t per_second) {
  const absl::Time now = absl::Now();
  // Forgetting a caller only gives them a new burst.
  if (usages.size() >= kMaxCallersTracked) {
    std::erase_if(usages, [](const auto& entry) { return entry.second.in_progress == 0; });
  }
  Usage& usage = usages[caller];
  if (usage.pace.Delay(per_second, now) > absl::ZeroDuration()) return nullptr;
  usage.pace.Take(per_second, now);
  return &usage;
}

}  // namespace sandy::front
