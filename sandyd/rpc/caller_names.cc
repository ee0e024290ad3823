#include "sandyd/rpc/caller_names.h"

#include <sys/eventfd.h>

#include <map>
#include <mutex>

#include "lib/accounts/lookup.h"
#include "lib/accounts/lookup_pool.h"
#include "lib/base/file.h"

namespace sandy {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMaxThreads = 32;
constexpr size_t kMaxWaiting = 256;
constexpr size_t kMaxEntries = 4096;
constexpr std::chrono::seconds kFreshTime(5);
constexpr std::chrono::seconds kPatience(2);

struct Entry {
  std::optional<std::string> name;
  std::optional<Clock::time_point> asked;  // Set while a lookup is under way.
  std::optional<Clock::time_point> answered;
};

}  // namespace

struct CallerNames::State {
  void LookUp(uid_t uid) {
    const absl::StatusOr<std::optional<std::string>> name = accounts::UserName(uid);
    const std::lock_guard lock(mutex);
    entries[uid] = {.name = name.value_or(std::nullopt), .answered = Clock::now()};
    eventfd_write(wake.get(), 1);
  }

  const UniqueFd wake;
  const accounts::LookupPool pool{kMaxThreads, kMaxWaiting};
  std::mutex mutex;
  std::map<uid_t, Entry> entries;
};

absl::StatusOr<CallerNames> CallerNames::Create() {
  ASSIGN_OR_RETURN(UniqueFd wake, OwnFd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"));
  return CallerNames(std::make_shared<State>(std::move(wake)));
}

CallerNames::Answer CallerNames::Ask(uid_t uid) {
  const std::lock_guard lock(state_->mutex);
  if (state_->entries.size() >= kMaxEntries) {
    std::erase_if(state_->entries, [](const auto& entry) { return !entry.second.asked; });
  }
  const Clock::time_point now = Clock::now();
  Entry& entry = state_->entries[uid];
  const bool is_fresh = entry.answered && now - *entry.answered < kFreshTime;
  if (!is_fresh && !entry.asked &&
      state_->pool.Start([state = state_, uid] { state->LookUp(uid); })) {
    entry.asked = now;
  }
  return {entry.asked && now - *entry.asked < kPatience, entry.name};
}

int CallerNames::wake_fd() const { return state_->wake.get(); }

void CallerNames::ClearWake() {
  eventfd_t count = 0;
  eventfd_read(wake_fd(), &count);
}

}  // namespace sandy
