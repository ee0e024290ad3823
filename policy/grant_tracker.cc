#include "policy/grant_tracker.h"

#include <absl/strings/str_cat.h>

#include "lib/base/text.h"

namespace sandy::policy {

GrantTracker::GrantTracker(const LivePolicy& live, GrantSnapshot start, std::vector<GrantUse> needs)
    : live_(live), start_(std::move(start)) {
  const absl::MutexLock lock(&mutex_);
  for (GrantUse& need : needs) Remember(std::move(need));
}

absl::Status GrantTracker::CheckStillAllowed() {
  const absl::MutexLock lock(&mutex_);
  FollowPolicy();
  return ended_;
}

absl::Status GrantTracker::Check(const GrantUse& use) {
  const absl::MutexLock lock(&mutex_);
  return CheckUse(use);
}

absl::Status GrantTracker::Admit(GrantUse use) {
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(CheckUse(use));
  Remember(std::move(use));
  return absl::OkStatus();
}

void GrantTracker::FollowPolicy() {
  std::shared_ptr<const Policy> policy = live_.Get();
  if (policy == policy_ || !ended_.ok()) return;
  const v1::Grant* const now = policy->GrantFor(start_.caller);
  const bool is_narrower = now != nullptr && !KeepsAccess(start_.grant, *now);
  if (now == nullptr) {
    ended_ = absl::PermissionDeniedError(WhyAccessEnded(*policy, start_.caller));
  } else if (is_narrower && (narrower_ == nullptr || !KeepsAccess(*narrower_, *now))) {
    if (const std::string loss = FindLoss(*now); !loss.empty()) {
      ended_ = absl::PermissionDeniedError(absl::StrCat(kGrantNarrowed, ", ", loss));
    }
  }
  narrower_ = is_narrower ? now : nullptr;
  policy_ = std::move(policy);
}

std::string GrantTracker::FindLoss(const v1::Grant& now) const {
  if (!KeepsAccessBeyondUses(start_.grant, now)) {
    return "in its masking or another setting that cannot change during the work";
  }
  for (const auto& [id, terms_under] : uses_) {
    const GrantUse::Terms was = terms_under(start_.grant);
    const GrantUse::Terms is = terms_under(now);
    const bool passes =
        is.decision.allowed || (is.decision.needs_approval && was.decision.needs_approval);
    if (passes && is.route == was.route) continue;
    return absl::StrCat(passes ? "whose settings changed for " : "which no longer allows ",
                        Printable(Utf8Prefix(id.first, 300)));
  }
  return has_forgotten_ ? "and the work had made too many different requests to check them all"
                        : "";
}

absl::Status GrantTracker::CheckUse(const GrantUse& use) {
  FollowPolicy();
  if (!ended_.ok() || narrower_ == nullptr) return ended_;
  const GrantUse::Terms was = use.terms_under(start_.grant);
  const GrantUse::Terms is = use.terms_under(*narrower_);
  if (!is.decision.IsPossible() && !is.decision.reason.empty()) {
    return absl::PermissionDeniedError(is.decision.reason);
  }
  if (is.decision.IsPossible() && is.decision.needs_approval == was.decision.needs_approval &&
      is.route == was.route) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError(
      absl::StrCat("a new policy has changed your grant's rules for ", use.name,
                   " since this work began; start it again to get the new rules"));
}

void GrantTracker::Remember(GrantUse use) {
  const size_t bytes = use.name.size() + use.key.size();
  std::pair id(std::move(use.name), std::move(use.key));
  if (uses_.contains(id)) return;
  if (uses_.size() >= kMaxUses || use_bytes_ + bytes > kMaxUseBytes) {
    has_forgotten_ = true;
    return;
  }
  use_bytes_ += bytes;
  uses_.emplace(std::move(id), std::move(use.terms_under));
}

}  // namespace sandy::policy
