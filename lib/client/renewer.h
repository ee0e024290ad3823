#pragma once

#include <cstdint>
#include <string>
#include <thread>

#include <absl/time/time.h>

#include "lib/client/daemon.h"

namespace sandy::client {

// How long to wait before reading credentials again, when those in use have `left` to live.
absl::Duration RenewalDelay(absl::Duration left);

// Keeps one run supplied with credentials from an IMDS port, on a thread of its own.
class Renewer {
 public:
  Renewer(const Daemon& daemon, const std::string& run_id, uint16_t imds_port, absl::Time expiry);

  // Ends the thread. An error says why the run was, for some time, left with expired credentials.
  absl::Status Finish();

 private:
  void Run(const std::stop_token& stop);
  absl::Status Renew(const std::stop_token& stop);

  const Daemon& daemon_;
  const uint16_t imds_port_;
  // The thread's alone until it has been joined.
  v1::RenewCredentialsRequest request_;
  absl::Time expiry_;
  absl::Status lapse_;

  std::jthread thread_;
};

}  // namespace sandy::client
