// Approvals as an approver reads them. Every text here is printable ASCII, in lines of a Page.
#pragma once

#include <string>
#include <vector>

#include "client/approvals/page.h"
#include "client/approvals/steps.h"

namespace sandy::approvals {

// A few lines for each, with those of one run together.
std::string ListText(const List& approvals);

// Everything about each, and then a summary of them all. `others` are more requests of their runs.
std::string DetailText(const std::vector<v1::ApprovalDetail>& details, const List& others);

// The same for one approval, in parts, for a reader who is not at a terminal.
struct Description {
  std::vector<Page::Row> rows;        // Everything about it.
  std::vector<std::string> cautions;  // What a reader could overlook in that, as sentences.
};
Description DescribeInFull(const v1::ApprovalDetail& detail);

// Escaped, and cut short if it is long: for lists and summaries, which a long name must not fill.
std::string Brief(absl::string_view bytes);

// Says that the same request was sent before. Empty if it was not.
std::string EarlierWarning(const v1::Approval& approval);

client::Json VotesJson(const v1::Approval& approval);
client::Json ToJson(const v1::Approval& approval);
client::Json ToJson(const v1::ApprovalDetail& detail);

}  // namespace sandy::approvals
