#pragma once

#include <vector>

#include "client/report/page.h"
#include "client/report/verify.h"

namespace sandy::report {

// Adds to the verdict's `problems` and `unchecked`. There is a problem unless the file's blocks are
// the parts, one for one and in order. The rest of the work is only to say what differs.
void ComparePage(const std::vector<Part>& parts, const std::vector<View>& blocks,
                 const Facts& facts, const Markup& markup, Verdict& verdict);

}  // namespace sandy::report
