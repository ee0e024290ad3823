#pragma once

#include <utility>

#include "lib/base/fd.h"

namespace sandy {

// Owns a caller's connection, and closes it in bounded time whatever the caller has sent.
//
// Closing a Unix socket also closes any descriptors that wait in it unread. If one is a TCP socket
// with SO_LINGER and unsent data, an ordinary close blocks for as long as the caller chose. Any
// local user could so stop the accept loop, until systemd's watchdog killed the daemon.
class CallerSocket {
 public:
  explicit CallerSocket(UniqueFd fd) : fd_(std::move(fd)) {}
  CallerSocket(CallerSocket&&) = default;
  ~CallerSocket();

  int get() const { return fd_.get(); }
  UniqueFd Release() { return std::move(fd_); }

 private:
  UniqueFd fd_;
};

}  // namespace sandy
