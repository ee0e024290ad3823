#pragma once

#include <atomic>
#include <thread>

#include "sandyd/daemon.h"

namespace sandy {

// Starts a new audit file if the current one has at least `least_bytes`. Returns the old file's
// path, or an empty string if it did not rotate.
absl::StatusOr<std::string> RotateAudit(const Daemon& daemon, const audit::Subject& who,
                                        uint64_t least_bytes);

// Runs policy enforcement, reloads, audit rotation and retention in the background until it is
// destroyed. Each job has its own thread, so that enforcement never waits for old files to be
// deleted, or for a reload that is blocked on the directory service.
class MaintenanceLoop {
 public:
  explicit MaintenanceLoop(const Daemon& daemon);

  // Returns at once.
  void AskForReload() { reload_wanted_ = true; }

 private:
  void Watch(const std::stop_token& stop);
  void Reload(const std::stop_token& stop);
  void RunCleanup(const std::stop_token& stop);
  void SweepRemote(const std::stop_token& stop);
  void MeasureHomes(const std::stop_token& stop);
  void IndexAudit(const std::stop_token& stop);
  void ApplyRetention(const v1::RetentionSettings& retention);

  const Daemon& daemon_;
  std::atomic<bool> reload_wanted_ = false;
  std::jthread watcher_;
  std::jthread reloader_;
  std::jthread cleaner_;
  std::jthread remote_sweeper_;
  std::jthread home_measurer_;
  std::jthread indexer_;
};

}  // namespace sandy
