// Approvals, as HTML. What a requester wrote is escaped by client/approvals, as for a terminal.
#pragma once

#include <cstdint>
#include <string>

#include "client/approvals/steps.h"
#include "mcp-http/pages/html.h"
#include "mcp-http/pages/person.h"

namespace sandy::front::pages {

// `uid` is the reader's, on the host that has the approval.
bool AwaitsVoteOf(uint32_t uid, const v1::Approval& approval);

// An <li> that links to the approval.
Html ApprovalItem(const v1::Approval& approval);

// Stands for the parts of an approval that its requester can add after an approver has read it.
std::string DigestOfReason(const v1::Approval& approval);

// All of one approval, the other steps of its run, and last the form for the reader's decision.
Html ApprovalInFull(const Person& person, uint32_t uid, const v1::ApprovalDetail& detail,
                    const approvals::List& of_run);

}  // namespace sandy::front::pages
