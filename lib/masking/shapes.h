// Secrets that can be told by their own form, or by the command that they are given to.
#pragma once

#include <span>

#include "lib/masking/findings.h"
#include "lib/masking/pattern.h"

namespace sandy::masking {

struct Shape {
  enum class Anchor {
    kStartOfWord,     // The pattern starts at the marker, which does not continue a word.
    kAnywhere,        // The pattern starts at the marker.
    kInUrlWithLogin,  // The same, but only before an "@", which is much quicker to rule out.
    kOnItsLine,       // The pattern is searched for from some way before the marker.
  };

  // Space-separated strings of at least three bytes, in which "~" stands for a space. The pattern
  // is tried only where one of them occurs, in any letter case.
  const char* markers;
  Anchor place;
  Pattern pattern;  // Its first matching group, or else the whole match, is the secret.
  bool (*confirm)(absl::string_view secret) = nullptr;
};

// Tokens, keys, and the secret parts of URLs and connection strings.
std::span<const Shape> SecretShapes();

// Passwords in command lines and SQL, which are known only by their place.
std::span<const Shape> CommandShapes();

// Tries `shape` for a marker at `offset`.
void FindShape(const Shape& shape, size_t offset, Findings& findings);

}  // namespace sandy::masking
