// Process setup and signal handling, shared by sandyctl and sandy-mcp.
#pragma once

#include <memory>
#include <stop_token>
#include <thread>

#include <absl/time/time.h>

#include "lib/base/file.h"

namespace sandy::client {

// Call first in main. Fills any closed standard descriptor, so that no socket or file can take its
// number and receive output, and turns SIGPIPE into an error from write(2).
absl::Status PrepareProcess();

// Turns SIGINT, SIGTERM, SIGHUP and the loss of stdout's reader into a stop request, so that work
// can end in good order. A second signal, or `grace` running out, ends the process; sandyd then
// cancels its runs, because their streams break.
class Interrupts {
 public:
  // Call before any other thread exists: threads inherit the signal mask that this sets.
  static absl::StatusOr<std::unique_ptr<Interrupts>> Watch(absl::Duration grace);

  Interrupts(UniqueFd signals, FdPair done, absl::Duration grace);
  ~Interrupts();

  std::stop_token token() const { return stop_.get_token(); }

 private:
  void Run(absl::Duration grace);

  UniqueFd signals_;
  FdPair done_;  // Closing the write end ends the thread.
  std::stop_source stop_;
  std::jthread thread_;
};

}  // namespace sandy::client
