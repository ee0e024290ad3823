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

// Finds the size of the output folder. Counting takes time for each file. So for a folder of many,
// it keeps an upper estimate, across runs too: the last count, plus all that the program has
// written anywhere, plus every change in the use of the file system. It counts whenever that is too
// high.
class OutputMeter {
 public:
  OutputMeter(const guest::Claim& claim, pid_t program);

  // Any result above `most` is a count made now.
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
  uint64_t written_ = 0;  // How much of the program's writing the estimate holds.
  std::optional<guest::OutputSize> estimate_;
  absl::Time next_count_;
  std::string unreadable_;
};

}  // namespace sandy::init
