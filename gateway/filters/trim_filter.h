#pragma once

#include <algorithm>
#include <cstdint>

#include "gateway/filters/filter.h"

namespace sandy::gateway {

// Cuts off the overlap with which a range was fetched.
class TrimFilter final : public Filter {
 public:
  TrimFilter(uint64_t skip, uint64_t keep) : skip_(skip), keep_(keep) {}

  absl::Status Apply(std::string& piece, bool last) override {
    const uint64_t skipped = std::min<uint64_t>(skip_, piece.size());
    piece.erase(0, skipped);
    skip_ -= skipped;
    if (piece.size() > keep_) piece.resize(keep_);
    keep_ -= piece.size();
    if (last && keep_ > 0)
      return absl::UnavailableError("it sent less than its Content-Range says");
    return absl::OkStatus();
  }

 private:
  uint64_t skip_;
  uint64_t keep_;
};

}  // namespace sandy::gateway
