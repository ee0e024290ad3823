#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "lib/base/status.h"
#include "lib/mcp/call.h"

namespace sandy::mcp {

// The tool calls in flight, by request id, and the threads that run them.
class CallPool {
 public:
  static constexpr size_t kMaxRunning = 32;
  static constexpr size_t kMaxInFlight = 256;  // Those beyond kMaxRunning wait their turn.

  struct Job {
    std::string id;
    std::shared_ptr<Call> call;
    std::function<void()> work;
    // Runs once the id is free again, since the client may reuse it as soon as it has the answer.
    std::function<void()> answer;
  };

  // Stops every call, and waits until each has been answered.
  ~CallPool();

  // ALREADY_EXISTS if the id is in use; RESOURCE_EXHAUSTED if the pool is full.
  absl::Status Submit(Job job);

  // An unknown id is ignored: its call may just have ended.
  void Cancel(const std::string& id);
  void Heartbeat(absl::Time now);
  bool idle();

 private:
  void Work(const std::stop_token& stop);
  std::vector<std::shared_ptr<Call>> InFlight();

  std::mutex mutex_;
  std::condition_variable_any queued_;
  std::map<std::string, std::shared_ptr<Call>> in_flight_;
  std::deque<Job> queue_;
  std::vector<std::jthread> workers_;  // Last, so that they end before the rest is destroyed.
};

}  // namespace sandy::mcp
