#include "mcp-shim/long_runs.h"

#include <atomic>
#include <condition_variable>
#include <optional>

#include "lib/base/thread.h"

namespace sandy::shim {

// Between the call and the thread that follows its run.
struct LongRuns::Shared {
  std::mutex mutex;  // Also held while a listener runs, so that none runs after the call.
  std::condition_variable changed;
  bool awaited = true;
  std::string run_id;
  std::optional<client::RunReport> report;
  std::atomic<bool> ended = false;

  template <typename Event>
  void Guard(std::function<void(const Event&)>& listener) {
    if (!listener) return;
    listener = [this, inner = listener](const Event& event) {
      const std::lock_guard lock(mutex);
      if (awaited) inner(event);
    };
  }

  void Follow(const Runner& runner, client::RunOptions options) {
    Guard(options.on_progress);
    Guard(options.on_output);
    options.on_run_id = [this](const std::string& id) {
      const std::lock_guard lock(mutex);
      run_id = id;
      changed.notify_all();
    };
    client::RunReport made = runner(options);
    const std::lock_guard lock(mutex);
    if (awaited) report = std::move(made);
    ended = true;
    changed.notify_all();
  }
};

client::RunReport LongRuns::Run(Runner runner, const client::RunOptions& options,
                                absl::Duration wait) {
  if (options.detach || wait == absl::InfiniteDuration()) return runner(options);
  const auto shared = std::make_shared<Shared>();
  absl::StatusOr<std::jthread> thread = StartThread(
      [shared, runner = std::move(runner), own = options](const std::stop_token& stop) mutable {
        own.cancel = stop;
        shared->Follow(runner, own);
      });
  if (!thread.ok()) return client::NotStarted(thread.status());
  const std::stop_callback on_cancel(
      options.cancel, [stop = thread->get_stop_source()]() mutable { stop.request_stop(); });

  std::unique_lock lock(shared->mutex);
  shared->changed.wait_for(lock, absl::ToChronoNanoseconds(wait),
                           [&shared] { return shared->ended.load(); });
  shared->changed.wait(lock, [&shared] { return shared->ended || !shared->run_id.empty(); });
  if (shared->report) return *std::move(shared->report);
  shared->awaited = false;
  client::RunReport report = {.detached = true};
  report.run.set_id(shared->run_id);
  lock.unlock();
  Keep({shared, *std::move(thread)});
  return report;
}

void LongRuns::Keep(Abandoned run) {
  const std::lock_guard lock(mutex_);
  runs_.remove_if([](const Abandoned& earlier) { return earlier.shared->ended.load(); });
  runs_.push_back(std::move(run));
}

}  // namespace sandy::shim
