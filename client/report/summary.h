#pragma once

#include <string>

#include "client/report/markup.h"
#include "lib/base/limits.h"

namespace sandy::report {

inline constexpr size_t kMaxSummaryBytes = 64 * kKiB;

// Renders the author's Markdown as the content of a box. HTML and images become text, and "[2]" or
// "[^2]" a link to that one of the `findings`. The verifier checks only that the result is
// contained, so this is not part of the format.
std::string RenderSummary(View markdown, size_t findings, Format format);

}  // namespace sandy::report
