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

// Each way in which `document` says more, less or other than the audit log obliges it to. The
// title, the time, and what stands under a disclaimer are free, so long as they hold no markup.
std::vector<Problem> Compare(const Document& document, const ExpectedReport& expected);

}  // namespace sandy::report
