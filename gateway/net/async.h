// The gateway is coroutines on one thread, so none of its state needs a lock.
//
// GCC 12 mishandles aggregate and conditional temporaries inside a co_await expression: give them
// names first. A Task starts when awaited, so its reference parameters must outlive the await.
#pragma once

#include <chrono>
#include <utility>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/steady_timer.hpp>

#include "lib/base/status.h"

namespace sandy::gateway {

namespace asio = boost::asio;
using Executor = asio::any_io_executor;
using Clock = std::chrono::steady_clock;

template <typename T>
using Task = asio::awaitable<T>;

// Starts `task` with nobody waiting for it. If it throws, the event loop does.
void Spawn(const Executor& executor, Task<void> task);

// Wakes the one coroutine that waits at that moment, if any. The waiter tests its own condition.
class Signal {
 public:
  explicit Signal(const Executor& executor) : timer_(executor) {}

  // Until Notify, or for `timeout` at most.
  Task<void> Wait(Clock::duration timeout = Clock::duration::max());
  void Notify() { timer_.cancel(); }

 private:
  asio::steady_timer timer_;
};

}  // namespace sandy::gateway

#define CO_RETURN_IF_ERROR(expression)              \
  do {                                              \
    absl::Status sandy_status = (expression);       \
    if (!sandy_status.ok()) co_return sandy_status; \
  } while (false)
