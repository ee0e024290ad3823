#pragma once

#include "client/approvals/page.h"

namespace sandy::approvals {

// Adds all of an ApprovalDetail's `request` to the page. Different requests never give the same
// text: where decoding would lose a difference, the bytes are shown as well.
void AddRequest(absl::string_view request, Page& page, Cautions& cautions);

}  // namespace sandy::approvals
