#include "sandyd/runs/aws_usage.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"

namespace sandy {
namespace {

// A call counts for an hour from the end of its minute.
absl::Time ExpiryOf(absl::Time call) {
  const absl::Duration minute = absl::Ceil(call - absl::UnixEpoch(), absl::Minutes(1));
  return absl::UnixEpoch() + minute + absl::Hours(1);
}

std::string DigestOf(const std::string& service, const std::string& id) {
  return Sha256Hex(absl::StrCat(service, " ", id));
}

}  // namespace

std::optional<AwsUsage::FullCap> AwsUsage::Take(uid_t user, const std::vector<policy::AwsCap>& caps,
                                                absl::Time now) {
  const absl::MutexLock lock(&mutex_);
  for (const policy::AwsCap& cap : caps) {
    if (cap.calls == 0) return FullCap{cap, absl::InfiniteFuture()};
    CallsByExpiry& calls = calls_[user][cap.Name()];
    calls.erase(calls.begin(), calls.upper_bound(now));
    // Add up from the newest minute. The cap has room again when the minute that reaches it
    // expires.
    uint64_t count = 0;
    for (auto minute = calls.rbegin(); minute != calls.rend(); ++minute) {
      count += minute->second;
      if (count >= cap.calls) return FullCap{cap, minute->first};
    }
  }
  for (const policy::AwsCap& cap : caps) ++calls_[user][cap.Name()][ExpiryOf(now)];
  return std::nullopt;
}

void AwsUsage::GiveBack(uid_t user, const std::vector<policy::AwsCap>& caps) {
  const absl::MutexLock lock(&mutex_);
  for (const policy::AwsCap& cap : caps) {
    CallsByExpiry& calls = calls_[user][cap.Name()];
    if (!calls.empty() && --calls.rbegin()->second == 0) calls.erase(std::prev(calls.end()));
  }
}

void AwsUsage::AddQuery(uid_t user, const std::string& service, const std::string& id) {
  const absl::MutexLock lock(&mutex_);
  std::deque<std::string>& queries = queries_[user];
  if (queries.size() == kMaxQueriesPerUser) queries.pop_front();
  queries.push_back(DigestOf(service, id));
}

bool AwsUsage::HasQuery(uid_t user, const std::string& service, const std::string& id) const {
  const absl::MutexLock lock(&mutex_);
  const auto queries = queries_.find(user);
  return queries != queries_.end() &&
         std::ranges::count(queries->second, DigestOf(service, id)) > 0;
}

}  // namespace sandy
