#pragma once

#include <system_error>
#include <thread>

#include "lib/base/status.h"

namespace sandy {

// std::jthread's constructor throws if the host has no thread to give.
template <typename Work>
absl::StatusOr<std::jthread> StartThread(Work work) {
  try {
    return std::jthread(std::move(work));
  } catch (const std::system_error& error) {
    return ErrnoError("start a thread", error.code().value());
  }
}

}  // namespace sandy
