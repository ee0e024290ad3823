// What a box may hold when the verifier cannot know its content: the author's prose, or an exhibit
// whose body is gone. Such content may say anything, but cannot pass for the report's own words,
// change how they look, run anything or load anything.
#pragma once

#include "client/report/line.h"

namespace sandy::report {

// One line of properly nested elements, from a fixed list.
bool IsContainedHtml(View content);

// One block quote, with no HTML, image, definition or link to anything but the web or a finding.
bool IsContainedMarkdown(View content);

bool IsSafeLink(View url);

}  // namespace sandy::report
