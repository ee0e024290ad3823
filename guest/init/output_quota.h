#pragma once

#include <cstdint>

#include <absl/time/time.h>

#include "guest/init/output_meter.h"
#include "sandy/internal/guest.pb.h"

namespace sandy::init {

// Watches the size of the host's folders that a sandbox can write to. An output folder that is too
// big already may not grow, but a script can still read or tidy it.
class OutputQuota {
 public:
  OutputQuota(guest::Claim claim, pid_t program);

  absl::Time due() const { return due_; }

  // Whether the folders are within their quota. Measures them if that is due, or if `now` is set.
  // Once false, it stays false.
  bool IsWithinLimit(bool now = false);

  const OutputMeter& output() const { return output_; }

 private:
  uint64_t OtherBytes() const;

  guest::Claim claim_;
  OutputMeter output_;
  uint64_t most_output_;
  uint64_t most_other_;
  absl::Time due_;
  bool exceeded_ = false;
};

}  // namespace sandy::init
