#pragma once

#include <string>
#include <vector>

#include "lib/masking/finder.h"

namespace sandy::masking {

// Finds secrets in CSV and similar formats, where only the header has the names.
class ColumnFinder {
 public:
  // Takes the next whole lines of the text. The header must be among the first few.
  void LookForHeader(absl::string_view lines, Finder& finder);

  // `lines` are whole lines of the findings' text.
  void Find(absl::string_view lines, Findings& findings) const;

 private:
  int lines_left_ = 5;
  std::string header_;
  char separator_ = ',';
  std::vector<NameKind> kinds_;  // Empty if no column holds secrets.
};

}  // namespace sandy::masking
