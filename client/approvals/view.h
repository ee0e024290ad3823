// Approvals as an approver reads them. Every text here is printable ASCII, in lines of a Page.
#pragma once

#include <string>
#include <vector>

#include "client/approvals/steps.h"

namespace sandy::approvals {

// A few lines for each, with those of one run together.
std::string ListText(const List& approvals);

// Everything about each, and then a summary of them all. `others` are more requests of their runs.
std::string DetailText(const std::vector<v1::ApprovalDetail>& details, const List& others);

client::Json VotesJson(const v1::Approval& approval);
client::Json ToJson(const v1::Approval& approval);
client::Json ToJson(const v1::ApprovalDetail& detail);

}  // namespace sandy::approvals
