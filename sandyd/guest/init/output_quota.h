#pragma once

#include <cstdint>
#include <string>

#include <absl/time/time.h>

#include "sandy/internal/guest.pb.h"

namespace sandy::init {

// Watches the size of the host's folders that a sandbox can write to. An output folder that is too
// big already may not grow, but a script can still read or tidy it.
class OutputQuota {
 public:
  explicit OutputQuota(guest::Claim claim);

  absl::Time due() const { return due_; }

  // Measures if that is due, or `now`. Once false, it stays so.
  bool Holds(bool now = false);

  // A path in the output folder that could not be measured the last time, or empty.
  const std::string& unreadable() const { return unreadable_; }

 private:
  uint64_t OutputBytes();
  uint64_t OtherBytes() const;

  guest::Claim claim_;
  std::string unreadable_;
  uint64_t most_output_;
  uint64_t most_other_;
  absl::Time due_;
  bool exceeded_ = false;
};

}  // namespace sandy::init
