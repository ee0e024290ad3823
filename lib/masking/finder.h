#pragma once

#include <vector>

#include "lib/masking/findings.h"
#include "lib/masking/markers.h"
#include "lib/masking/name_cache.h"
#include "lib/masking/names.h"

namespace sandy::masking {

struct Shape;

// Finds secrets in text, by their own form and by the names next to them. It caches the names that
// it has classified, so it is not thread-safe.
class Finder {
 public:
  // All rules, with these names.
  explicit Finder(Names names = {});
  // Only the rules that recognise a secret by its own form, such as a token's prefix.
  static Finder ShapesOnly();

  void Find(Findings& findings);

  // False if Find could find nothing but a random value that stands alone.
  bool HasMarker(absl::string_view text) const;

  NameKind Classify(absl::string_view name);
  bool uses_names() const { return uses_names_; }

 private:
  Finder(Names names, bool uses_names);

  void FindInLines(Findings& findings);
  void KeepExempt(Findings& findings);

  Names names_;
  bool uses_names_;
  Markers markers_;
  std::vector<const Shape*> shapes_;  // By their markers' id.
  NameCache<NameKind> kinds_;
};

}  // namespace sandy::masking
