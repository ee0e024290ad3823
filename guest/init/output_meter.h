#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include <absl/time/time.h>

#include "lib/base/fd.h"
#include "sandy/internal/guest.pb.h"

namespace sandy::init {

inline constexpr absl::Duration kCheckInterval = absl::Milliseconds(250);

// Measures the output folder. A full count takes time for each file, so for a folder of many files
// this keeps an upper estimate, which also carries over between runs: the last count, plus all that
// the program has written anywhere, plus every change in the file system's usage. It counts again
// whenever the estimate exceeds the limit.
class OutputMeter {
 public:
  OutputMeter(const guest::Claim& claim, pid_t program);

  // The folder's size, or an upper estimate of it. A result above `most` is always a fresh count.
  uint64_t Bytes(uint64_t most);

  // A path that could not be measured at the last count, or empty.
  const std::string& unreadable() const { return unreadable_; }

  // For the next run's claim. Empty if that run should count.
  std::optional<guest::OutputSize> Summary() const;

 private:
  uint64_t Count();
  // False if there is no estimate, or it cannot be brought up to date.
  bool RaiseEstimate();
  void ScheduleCount();

  const uint64_t unknown_bytes_;
  UniqueFd program_io_;   // Opened at the start, as that is refused once the program has ended.
  uint64_t written_ = 0;  // How many of the program's written bytes the estimate includes.
  std::optional<guest::OutputSize> estimate_;
  absl::Time next_count_;
  std::string unreadable_;
};

}  // namespace sandy::init
