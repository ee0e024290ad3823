#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "client/runs/run.h"

namespace sandy::shim {

// Lets a run outlast the call that began it, for a client that would give up on the call. The run
// is followed on a thread of its own, so its credentials are renewed and its files collected as
// usual. Destruction cancels the runs that remain. Any thread may use it.
class LongRuns {
 public:
  // It must own all that it uses, apart from the options' listeners.
  using Runner = std::function<client::RunReport(const client::RunOptions&)>;

  // Gives the report of `runner`. If `wait` runs out first, then as soon as the run has an id, it
  // gives a `detached` report with only that id, and the options' listeners are called no more.
  client::RunReport Run(Runner runner, const client::RunOptions& options, absl::Duration wait);

 private:
  struct Shared;
  struct Abandoned {
    std::shared_ptr<Shared> shared;
    std::jthread thread;
  };

  void Keep(Abandoned run);

  std::mutex mutex_;
  std::list<Abandoned> runs_;
};

}  // namespace sandy::shim
