#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>

#include <absl/time/time.h>

namespace sandy::mcp {

// A tool call in flight. Any thread may use it.
class Call {
 public:
  // Sends one progress notification. Empty if the client asked for none.
  using Notifier = std::function<void(uint64_t progress, const std::string& message)>;

  explicit Call(Notifier notifier, std::string client = "");

  // For tools.
  // The name that the client gave itself, which may be empty or untrue.
  const std::string& client() const { return client_; }
  std::stop_token stop_token() const { return stop_.get_token(); }
  void Progress(absl::string_view message);
  // Reports a line of output. Lines that come too fast are sent together, up to a bound.
  void Stream(absl::string_view line);
  // Has the client told, before the answer, to list the tools again.
  void MarkToolsChanged() { tools_changed_ = true; }
  bool tools_changed() const { return tools_changed_; }

  // Sends any lines that wait. Reports progress if the call has long been quiet, so that the client
  // does not give up on it.
  void Heartbeat(absl::Time now);

  // Asks the tool to end. The call is still answered.
  void Stop() { stop_.request_stop(); }
  // Like Stop, but for a cancellation by the client: nothing more is sent for the call.
  void Cancel();

  // Ends progress. False if the call was cancelled, and must not be answered.
  bool Close();

 private:
  // These need `mutex_`.
  bool MaySend(absl::Time now) const;
  void Send(absl::Time now, const std::string& message);
  void Flush(absl::Time now);

  std::stop_source stop_;
  const absl::Time started_;
  const std::string client_;
  std::atomic<bool> tools_changed_ = false;

  // Held while notifying, so that progress always increases and never follows the response.
  std::mutex mutex_;
  Notifier notifier_;
  uint64_t sent_ = 0;
  absl::Time last_sent_;
  std::string backlog_;    // Lines that wait, each with its newline.
  uint64_t overflow_ = 0;  // How many more there were.
  bool cancelled_ = false;
};

}  // namespace sandy::mcp
