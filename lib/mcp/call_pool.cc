#include "lib/mcp/call_pool.h"

#include <malloc.h>

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "lib/base/thread.h"

namespace sandy::mcp {

CallPool::~CallPool() {
  for (const std::shared_ptr<Call>& call : InFlight()) call->Stop();
}

absl::Status CallPool::Submit(Job job) {
  const std::lock_guard lock(mutex_);
  if (in_flight_.contains(job.id)) {
    return absl::AlreadyExistsError("a request with this id is still in flight");
  }
  if (in_flight_.size() == kMaxInFlight) {
    return absl::ResourceExhaustedError(
        absl::StrCat(kMaxInFlight, " calls are in flight already; try again when some have ended"));
  }
  if (workers_.size() < std::min(in_flight_.size() + 1, kMaxRunning)) {
    ASSIGN_OR_RETURN(std::jthread worker,
                     StartThread([this](const std::stop_token& stop) { Work(stop); }));
    workers_.push_back(std::move(worker));
  }
  in_flight_.emplace(job.id, job.call);
  queue_.push_back(std::move(job));
  queued_.notify_one();
  return absl::OkStatus();
}

void CallPool::Work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  // After a stop request this goes on until the queue is empty, so that every call is answered.
  while (queued_.wait(lock, stop, [this] { return !queue_.empty(); })) {
    Job job = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    job.work();
    lock.lock();
    in_flight_.erase(job.id);
    lock.unlock();
    job.answer();
    // A call can take hundreds of megabytes in small pieces, which free() alone never gives back.
    job = {};
    malloc_trim(0);
    lock.lock();
  }
}

void CallPool::Cancel(const std::string& id) {
  std::unique_lock lock(mutex_);
  const auto found = in_flight_.find(id);
  if (found == in_flight_.end()) return;
  const std::shared_ptr<Call> call = found->second;
  lock.unlock();
  call->Cancel();
}

void CallPool::Heartbeat(absl::Time now) {
  for (const std::shared_ptr<Call>& call : InFlight()) call->Heartbeat(now);
}

bool CallPool::idle() {
  const std::lock_guard lock(mutex_);
  return in_flight_.empty();
}

std::vector<std::shared_ptr<Call>> CallPool::InFlight() {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Call>> calls;
  calls.reserve(in_flight_.size());
  for (const auto& [id, call] : in_flight_) calls.push_back(call);
  return calls;
}

}  // namespace sandy::mcp
