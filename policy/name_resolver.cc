#include "policy/name_resolver.h"

#include <algorithm>

#include <absl/synchronization/mutex.h>

#include "lib/accounts/lookup.h"
#include "lib/accounts/lookup_pool.h"
#include "lib/sync/steady_cond_var.h"

namespace sandy::policy {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMaxThreads = 32;
constexpr size_t kMaxWaiting = 100'000;
constexpr std::chrono::milliseconds kLookupTimeout(3000);
constexpr std::chrono::milliseconds kLeastInterval(5000);
// A policy with many names is refreshed less often, so that it does not load the directory.
constexpr std::chrono::milliseconds kIntervalForEachName(50);
constexpr std::chrono::milliseconds kLongestInterval(10 * 60 * 1000);

struct IdLookup {
  std::optional<uint32_t> id;
  bool last_id_is_anothers = false;
};

IdLookup LookUp(const AccountName& account, std::optional<uint32_t> last_id) {
  const bool is_user = account.kind == AccountName::Kind::kUser;
  const auto id = is_user ? accounts::UidOf(account.name) : accounts::GidOf(account.name);
  if (id.ok() && id->has_value()) return {*id};
  if (!last_id) return {};
  // The id of a deleted account can be given to a new one, which must not inherit its grant.
  const std::optional<std::string> holder =
      (is_user ? accounts::UserName(*last_id) : accounts::GroupName(*last_id))
          .value_or(std::nullopt);
  return {std::nullopt, holder && !MayBeSameAccount(*holder, account.name)};
}

}  // namespace

class NameResolver::State : public std::enable_shared_from_this<State> {
 public:
  // Starts a lookup for each name that has none under way, and had its last answer `interval` ago.
  void Ask(const std::vector<AccountName>& names, Clock::duration interval) {
    const absl::MutexLock lock(&mutex_);
    const Clock::time_point now = Clock::now();
    for (const AccountName& name : names) {
      Entry& entry = entries_[name];
      if (entry.asked || (entry.answered && now - *entry.answered < interval)) continue;
      const auto lookup = [self = shared_from_this(), name, last_id = entry.id] {
        self->Record(name, LookUp(name, last_id));
      };
      if (pool_.Start(lookup)) entry.asked = now;
    }
  }

  // The timeout runs from the start of each lookup, so one that hangs delays only the first caller
  // that waits for it.
  void AwaitAnswers(const std::vector<AccountName>& names) {
    const absl::MutexLock lock(&mutex_);
    const Clock::time_point start = Clock::now();
    for (const AccountName& name : names) {
      const std::optional<Clock::time_point> asked = entries_[name].asked;
      if (!asked || *asked > start) continue;
      answered_.WaitFor(
          &mutex_, absl::FromChrono(*asked + kLookupTimeout - Clock::now()),
          [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return entries_[name].asked != asked; });
    }
  }

  AccountIds Known(const std::vector<AccountName>& names) {
    const absl::MutexLock lock(&mutex_);
    const Clock::time_point now = Clock::now();
    AccountIds ids;
    for (const AccountName& name : names) {
      const Entry& entry = entries_[name];
      if (!entry.id) continue;
      ids[name] = {*entry.id, StateOfId(entry.answered == entry.confirmed, now - entry.confirmed)};
    }
    return ids;
  }

  void ForgetAllBut(const std::set<AccountName>& names) {
    const absl::MutexLock lock(&mutex_);
    std::erase_if(entries_, [&](const auto& entry) { return !names.contains(entry.first); });
  }

 private:
  struct Entry {
    std::optional<uint32_t> id;
    Clock::time_point confirmed;             // When a lookup last gave `id`.
    std::optional<Clock::time_point> asked;  // Set while a lookup is under way.
    std::optional<Clock::time_point> answered;
  };

  void Record(const AccountName& name, const IdLookup& answer) {
    const absl::MutexLock lock(&mutex_);
    const auto found = entries_.find(name);
    if (found == entries_.end()) return;
    Entry& entry = found->second;
    const Clock::time_point now = Clock::now();
    entry.asked.reset();
    entry.answered = now;
    if (answer.id) entry.confirmed = now;
    if (answer.id || answer.last_id_is_anothers) entry.id = answer.id;
    answered_.SignalAll();
  }

  const accounts::LookupPool pool_{kMaxThreads, kMaxWaiting};
  absl::Mutex mutex_;
  SteadyCondVar answered_;
  std::map<AccountName, Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

NameResolver::NameResolver() : state_(std::make_shared<State>()) {}

AccountIds NameResolver::Resolve(const std::vector<AccountName>& names) {
  state_->Ask(names, Clock::duration::zero());
  state_->AwaitAnswers(names);
  return state_->Known(names);
}

AccountIds NameResolver::Poll(const std::vector<AccountName>& names) {
  const std::chrono::milliseconds interval = kIntervalForEachName * std::ssize(names);
  state_->Ask(names, std::clamp(interval, kLeastInterval, kLongestInterval));
  return state_->Known(names);
}

void NameResolver::ForgetAllBut(const std::vector<AccountName>& names) {
  state_->ForgetAllBut({names.begin(), names.end()});
}

}  // namespace sandy::policy
