#pragma once

#include <string>
#include <vector>

#include "client/report/format1/document.h"
#include "client/report/format1/expected_report.h"
#include "client/report/verify.h"

namespace sandy::report::format1 {

// Lists the differences between `document` and the report that the audit log requires. The title,
// the time and sections under a disclaimer may say anything, as long as they contain no markup.
std::vector<Problem> Compare(const Document& document, const ExpectedReport& expected);

}  // namespace sandy::report::format1
