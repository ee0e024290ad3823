#pragma once

#include <string>
#include <vector>

#include "client/report/document.h"
#include "client/report/expected_report.h"

namespace sandy::report {

struct Problem {
  std::string kind;    // docs/reports.md lists them.
  size_t ref = 0;      // The claim's number, if it is about one.
  std::string detail;  // One printable line.
};

// Lists the differences between `document` and the report that the audit log requires. The title,
// the time and sections under a disclaimer may say anything, as long as they contain no markup.
std::vector<Problem> Compare(const Document& document, const ExpectedReport& expected);

}  // namespace sandy::report
