#pragma once

#include <poll.h>

#include <functional>

#include "lib/base/file.h"
#include "lib/base/time.h"

namespace sandy {

// Polled during a wait, which ends as CANCELLED if this returns false.
using KeepWaiting = std::function<bool()>;

inline absl::Status AwaitReadable(int fd, const KeepWaiting& keep_waiting) {
  while (true) {
    absl::Status waited = WaitFor(fd, POLLIN, After(absl::Milliseconds(50)));
    if (!absl::IsDeadlineExceeded(waited)) return waited;
    if (!keep_waiting()) return absl::CancelledError("the wait was given up");
  }
}

}  // namespace sandy
