#include "sandyd/rpc/caller_names.h"

#include <sys/eventfd.h>

#include <map>

#include <absl/synchronization/mutex.h>

#include "lib/accounts/lookup.h"
#include "lib/accounts/lookup_pool.h"
#include "lib/base/file.h"
#include "sandyd/rpc/subordinate_uids.h"

namespace sandy {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMaxLookupThreads = 32;
constexpr size_t kMaxWaiting = 256;
constexpr size_t kMaxEntries = 4096;
constexpr std::chrono::seconds kFreshTime(5);
constexpr std::chrono::seconds kNameTimeout(2);

// When one lookup for one uid started and finished.
struct Lookup {
  bool IsDue(Clock::time_point now) const {
    return !asked && !(answered && now - *answered < kFreshTime);
  }
  bool IsWorthWaiting(Clock::time_point now) const { return asked && now - *asked < kNameTimeout; }

  std::optional<Clock::time_point> asked;  // Set while it is under way.
  std::optional<Clock::time_point> answered;
};

struct Entry {
  std::optional<std::string> name;
  Lookup name_lookup;
  bool may_be_subordinate = true;
  Lookup range_lookup;
};

}  // namespace

struct CallerNames::State {
  void LookUpName(uid_t uid) {
    const absl::StatusOr<std::optional<std::string>> name = accounts::UserName(uid);
    const absl::MutexLock lock(&mutex);
    entries[uid].name = name.value_or(std::nullopt);
    entries[uid].name_lookup = {.answered = Clock::now()};
    eventfd_write(wake.get(), 1);
  }

  void LookUpRange(uid_t uid) {
    const bool may_be_subordinate = MayBeSubordinate(uid);
    const absl::MutexLock lock(&mutex);
    entries[uid].may_be_subordinate = may_be_subordinate;
    entries[uid].range_lookup = {.answered = Clock::now()};
    eventfd_write(wake.get(), 1);
  }

  const UniqueFd wake;
  const accounts::LookupPool pool{kMaxLookupThreads, kMaxWaiting};
  // A separate pool, so that it still answers while a hung directory service blocks every thread of
  // `pool`.
  const accounts::LookupPool range_pool{/*most_threads=*/1, kMaxEntries};
  absl::Mutex mutex;
  std::map<uid_t, Entry> entries ABSL_GUARDED_BY(mutex);
};

absl::StatusOr<CallerNames> CallerNames::Create() {
  ASSIGN_OR_RETURN(UniqueFd wake, OwnFd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"));
  return CallerNames(std::make_shared<State>(std::move(wake)));
}

CallerNames::Answer CallerNames::Ask(uid_t uid) {
  const absl::MutexLock lock(&state_->mutex);
  // Evict subordinate uids first, so that a flood of them cannot push out real users' entries.
  for (const bool any : {false, true}) {
    if (state_->entries.size() < kMaxEntries) break;
    std::erase_if(state_->entries, [any](const auto& each) {
      const Entry& entry = each.second;
      return !entry.name_lookup.asked && !entry.range_lookup.asked &&
             (any || (!entry.name && entry.may_be_subordinate));
    });
  }
  const Clock::time_point now = Clock::now();
  Entry& entry = state_->entries[uid];
  if (entry.name_lookup.IsDue(now) &&
      state_->pool.Start([state = state_, uid] { state->LookUpName(uid); })) {
    entry.name_lookup.asked = now;
  }
  if (!entry.name && entry.range_lookup.IsDue(now) &&
      state_->range_pool.Start([state = state_, uid] { state->LookUpRange(uid); })) {
    entry.range_lookup.asked = now;
  }
  return {entry.name_lookup.IsWorthWaiting(now) ||
              (!entry.name && entry.range_lookup.IsWorthWaiting(now)),
          entry.name, entry.may_be_subordinate};
}

int CallerNames::wake_fd() const { return state_->wake.get(); }

void CallerNames::ClearWake() {
  eventfd_t count = 0;
  eventfd_read(wake_fd(), &count);
}

}  // namespace sandy
