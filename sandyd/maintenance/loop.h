#pragma once

#include <atomic>
#include <thread>

#include "sandyd/daemon.h"

namespace sandy {

// Starts a new audit file if the present one has `least_bytes`. Gives the old one's path, or
// nothing.
absl::StatusOr<std::string> RotateAudit(const Daemon& daemon, const audit::Subject& who,
                                        uint64_t least_bytes);

// Does what no request asks for, until it is destroyed. It has three threads, so that neither
// deleting old files nor a reload that waits for the directory delays enforcing the policy.
class MaintenanceLoop {
 public:
  explicit MaintenanceLoop(const Daemon& daemon);

  // Returns at once.
  void AskForReload() { reload_wanted_ = true; }

 private:
  void Watch(const std::stop_token& stop);
  void Reload(const std::stop_token& stop);
  void Tidy(const std::stop_token& stop);
  void ApplyRetention(const v1::RetentionSettings& retention);

  const Daemon& daemon_;
  std::atomic<bool> reload_wanted_ = false;
  std::jthread watcher_;
  std::jthread reloader_;
  std::jthread tidier_;
};

}  // namespace sandy
