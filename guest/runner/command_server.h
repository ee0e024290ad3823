// Passes evidence and tool calls from the `sandy` command to sandyd, and the answers back. Many
// commands can run at once, while the channel to sandyd has room for one speaker. They connect over
// loopback, because a sandbox can make no Unix socket.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <map>

#include "lib/base/channel.h"
#include "sandy/internal/guest.pb.h"

namespace sandy::runner {

class CommandServer {
 public:
  static absl::StatusOr<CommandServer> Listen(const Channel& daemon);

  uint16_t port() const { return port_; }

  // Returns when `done_fd` is readable. Calls `before_evidence` before it passes on each entry.
  absl::Status ServeUntil(int done_fd, const std::function<void()>& before_evidence);

 private:
  CommandServer(const Channel& daemon, UniqueFd listener, uint16_t port)
      : daemon_(daemon), listener_(std::move(listener)), port_(port) {}

  absl::Status Forward(Channel command, const std::function<void()>& before_evidence);
  absl::Status Answer();

  const Channel& daemon_;
  UniqueFd listener_;
  uint16_t port_;
  std::list<Channel> silent_;              // Connected, with no request yet.
  std::deque<Channel> awaiting_receipts_;  // sandyd answers these in order.
  std::map<uint32_t, Channel> awaiting_tools_;
  uint32_t last_call_id_ = 0;
};

}  // namespace sandy::runner
