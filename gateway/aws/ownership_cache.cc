#include "gateway/aws/ownership_cache.h"

#include <algorithm>

#include "lib/base/crypto.h"

namespace sandy::gateway {
namespace {

constexpr std::chrono::minutes kLifetime{5};
constexpr size_t kMaxKeys = 256;

}  // namespace

std::shared_ptr<KeyFacts> OwnershipCache::For(const Keys& keys, const std::string& upstream) {
  // Hash the secret too. A key id is not secret, so knowing it must not give access to the cached
  // facts.
  Sha256 hash;
  hash.UpdateField(keys.access_key_id);
  hash.UpdateField(keys.secret_access_key);
  hash.UpdateField(keys.session_token);
  hash.UpdateField(upstream);
  const std::string digest = hash.FinishHex();

  const Clock::time_point oldest_kept = Clock::now() - kLifetime;
  const auto found = facts_.find(digest);
  if (found != facts_.end() && found->second->created >= oldest_kept) return found->second;
  std::erase_if(facts_, [&](const auto& entry) { return entry.second->created < oldest_kept; });
  if (facts_.size() >= kMaxKeys) {
    facts_.erase(std::ranges::min_element(facts_, {},
                                          [](const auto& entry) { return entry.second->created; }));
  }
  return facts_[digest] = std::make_shared<KeyFacts>();
}

void RunOwnership::Close() {
  closed = true;
  for (const std::function<void()>& end : on_close) end();
}

}  // namespace sandy::gateway
