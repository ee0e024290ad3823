#include "lib/client/renewer.h"

#include <algorithm>

#include "lib/base/time.h"
#include "lib/client/imds.h"
#include "lib/client/process.h"

namespace sandy::client {

// Halving what is left gives short lifetimes their renewal in time, and spaces out the retries when
// the server is down or has nothing newer yet.
absl::Duration RenewalDelay(absl::Duration left) {
  if (left <= absl::ZeroDuration()) return absl::Seconds(1);
  return std::max({left - absl::Minutes(5), left / 2, absl::Milliseconds(100)});
}

Renewer::Renewer(const Daemon& daemon, const std::string& run_id, uint16_t imds_port,
                 absl::Time expiry)
    : daemon_(daemon), imds_port_(imds_port), expiry_(expiry) {
  request_.set_run_id(run_id);
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
}

absl::Status Renewer::Finish() {
  thread_.request_stop();
  thread_.join();
  return Annotate(lapse_, "the AWS credentials expired during the run");
}

void Renewer::Run(const std::stop_token& stop) {
  absl::Status last;
  while (true) {
    const bool running = SleepUntil(After(RenewalDelay(expiry_ - absl::Now())), stop);
    if (!last.ok() && absl::Now() >= expiry_) lapse_ = last;
    if (!running) return;
    absl::Status renewed = Renew(stop);
    // An attempt that Finish cut short says nothing about the server.
    if (!stop.stop_requested()) last = std::move(renewed);
  }
}

absl::Status Renewer::Renew(const std::stop_token& stop) {
  ASSIGN_OR_RETURN(*request_.mutable_credentials(), ReadImdsCredentials(imds_port_, stop));
  const int64_t expires_at_ms = request_.credentials().expires_at_ms();
  const absl::Time expiry =
      expires_at_ms == 0 ? absl::InfiniteFuture() : absl::FromUnixMillis(expires_at_ms);
  if (expiry == expiry_) return absl::OkStatus();
  RETURN_IF_ERROR(daemon_.RenewCredentials(request_));
  expiry_ = expiry;
  return absl::OkStatus();
}

}  // namespace sandy::client
