// Private keys in PEM, which unlike other secrets run over many lines.
#pragma once

#include "lib/masking/findings.h"

namespace sandy::masking {

// Both the line before a key and the line after it end with this, or for PGP with " BLOCK" as well.
inline constexpr absl::string_view kPrivateKeyMarker = "PRIVATE KEY";

// Finds the key whose marker is at `offset`. The lines may be escaped, or each start with a log's
// timestamp.
void FindPrivateKey(size_t offset, Findings& findings);

// Follows a key whose lines are separate values, as a log's events are, in either order.
class SplitKeyFinder {
 public:
  void Find(Findings& findings);
  bool is_within_key() const { return values_left_ > 0; }

 private:
  int values_left_ = 0;  // How many more values to search for lines of the key.
};

}  // namespace sandy::masking
