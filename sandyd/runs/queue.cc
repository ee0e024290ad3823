#include "sandyd/runs/queue.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "policy/fairness.h"
#include "sandyd/runs/result.h"

namespace sandy {

absl::Status RunQueue::Join(std::shared_ptr<Run> run,
                            std::shared_ptr<policy::GrantTracker> tracker) {
  const v1::Limits& limits = tracker->start().grant.limits();
  const v1::HostLimits host = policy_.Get()->proto().host();
  const absl::MutexLock lock(&mutex_);
  if (closed_) return absl::UnavailableError("sandyd is stopping");
  if (const auto session = run->session_id(); session && closed_sessions_.contains(*session)) {
    return absl::NotFoundError("the session is being deleted");
  }
  const Load own = LoadOf(run->owner());
  const size_t unfinished = own.going + own.waiting;
  if (unfinished >= limits.concurrent_runs() + limits.waiting_runs()) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "you have ", unfinished, " runs going or waiting, which is the limit; let some finish"));
  }
  if (!policy::HostHasRoom(entries_.size(), host.runs() + host.waiting_runs(), unfinished == 0)) {
    return absl::ResourceExhaustedError(
        "the host has no room for another run of yours, under the policy's host.runs and "
        "host.waiting_runs; try again later");
  }
  entries_.push_back({std::move(run), std::move(tracker)});
  return absl::OkStatus();
}

void RunQueue::AwaitTurn(Run& run) {
  const absl::MutexLock lock(&mutex_);
  Entry& entry = *std::ranges::find(entries_, &run, [](const Entry& of) { return of.run.get(); });
  const uint32_t seconds = entry.tracker->start().grant.limits().wait_seconds();
  const bool in_time = changed_.WaitFor(&mutex_, absl::Seconds(seconds),
                                        [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
                                          return run.stop_reason() || WhyWaiting(entry).empty();
                                        });
  if (!in_time) {
    run.Stop(MakeResult(v1::RunResult::BUSY,
                        absl::StrCat("the run waited ", seconds,
                                     " s for its turn, and did not start: ", WhyWaiting(entry))));
  }
  entry.has_turn = !run.stop_reason();
}

RunQueue::Load RunQueue::LoadOf(std::optional<uid_t> owner) const {
  Load load;
  for (const Entry& entry : entries_) {
    if (!owner || entry.run->owner() == *owner) ++(entry.has_turn ? load.going : load.waiting);
  }
  return load;
}

RunQueue::Load RunQueue::load() const {
  const absl::MutexLock lock(&mutex_);
  return LoadOf(std::nullopt);
}

std::string RunQueue::WhyWaiting(const Entry& entry) const {
  const Run& run = *entry.run;
  for (const Entry& earlier : entries_) {
    if (&earlier == &entry || !run.session_id()) break;
    if (earlier.run->session_id() != run.session_id()) continue;
    const std::string script = earlier.run->View().script();
    return absl::StrCat("the session is busy with ", script.empty() ? "a snippet" : script,
                        "; try again, use another session, or end it with `sandyctl session kill ",
                        run.subject().session, "`");
  }
  const size_t own = LoadOf(run.owner()).going;
  if (own >= entry.tracker->start().grant.limits().concurrent_runs()) {
    return absl::StrCat("you have ", own,
                        " runs going, which is your grant's concurrent_runs; try again later");
  }
  const uint32_t most = policy_.Get()->proto().host().runs();
  if (policy::HostHasRoom(LoadOf(std::nullopt).going, most, own == 0)) return "";
  return "the host is busy, under the policy's host.runs; try again later";
}

void RunQueue::Leave(const Run& run) {
  const absl::MutexLock lock(&mutex_);
  entries_.remove_if([&](const Entry& entry) { return entry.run.get() == &run; });
  changed_.SignalAll();
}

void RunQueue::Stop(Run& run, const v1::RunResult& reason) {
  const absl::MutexLock lock(&mutex_);
  run.Stop(reason);
  changed_.SignalAll();
}

template <typename Predicate>
size_t RunQueue::StopWhere(const v1::RunResult& reason, Predicate matches) {
  std::set<std::shared_ptr<Run>> stopped;
  for (const Entry& entry : entries_) {
    if (!matches(*entry.run)) continue;
    entry.run->Stop(reason);
    stopped.insert(entry.run);
  }
  changed_.SignalAll();
  changed_.Wait(&mutex_, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return std::ranges::none_of(entries_,
                                [&](const Entry& entry) { return stopped.contains(entry.run); });
  });
  return stopped.size();
}

size_t RunQueue::StopSession(int64_t session_id, const v1::RunResult& reason, bool close) {
  const absl::MutexLock lock(&mutex_);
  if (close) closed_sessions_.insert(session_id);
  return StopWhere(reason, [&](const Run& run) { return run.session_id() == session_id; });
}

size_t RunQueue::StopAll(const v1::RunResult& reason) {
  const absl::MutexLock lock(&mutex_);
  closed_ = true;
  return StopWhere(reason, [](const Run&) { return true; });
}

size_t RunQueue::StopDisallowed(
    const std::function<std::optional<v1::RunResult>(policy::GrantTracker&)>& objection) {
  const absl::MutexLock lock(&mutex_);
  size_t stopped = 0;
  for (const Entry& entry : entries_) {
    if (entry.run->stop_reason()) continue;
    if (const std::optional<v1::RunResult> reason = objection(*entry.tracker)) {
      entry.run->Stop(*reason);
      ++stopped;
    }
  }
  changed_.SignalAll();  // The host's limit may have changed too.
  return stopped;
}

void RunQueue::Reopen(int64_t session_id) {
  const absl::MutexLock lock(&mutex_);
  closed_sessions_.extract(session_id);
}

std::shared_ptr<Run> RunQueue::Find(std::optional<uid_t> owner, const std::string& id) const {
  const absl::MutexLock lock(&mutex_);
  for (const Entry& entry : entries_) {
    if (entry.run->id() == id && (!owner || entry.run->owner() == *owner)) return entry.run;
  }
  return nullptr;
}

std::vector<v1::Run> RunQueue::Views(uid_t owner) const {
  const absl::MutexLock lock(&mutex_);
  std::vector<v1::Run> views;
  for (const Entry& entry : entries_) {
    if (entry.run->owner() == owner) views.push_back(entry.run->View());
  }
  return views;
}

std::vector<std::shared_ptr<Run>> RunQueue::InSession(int64_t session_id) const {
  const absl::MutexLock lock(&mutex_);
  std::vector<std::shared_ptr<Run>> runs;
  for (const Entry& entry : entries_) {
    if (entry.run->session_id() == session_id) runs.push_back(entry.run);
  }
  return runs;
}

}  // namespace sandy
