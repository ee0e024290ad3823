// Counts masked secrets by action, to show in a result.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/common/json.h"

namespace sandy::client {

class MaskedCounts {
 public:
  void Add(const std::string& action, uint64_t count);

  // Adds `masked`, an object of counts by action, unless nothing was masked.
  void AddTo(Json& result) const;

  // "masked 4 secret values: lambda:GetFunction (3), output (1)", or empty.
  std::string ToText() const;

 private:
  std::vector<std::pair<std::string, uint64_t>> counts_;  // In the order that they first came.
};

}  // namespace sandy::client
