// What a requester is told of the steps of a fix.
#pragma once

#include <string>
#include <vector>

#include "client/common/json.h"
#include "sandy/v1/approval.pb.h"

namespace sandy::approvals {

using List = google::protobuf::RepeatedPtrField<v1::Approval>;

// "pending" for PENDING.
std::string StateName(v1::Approval::State state);

// Whether it is pending, or approved and not yet used.
bool IsOpen(const v1::Approval& approval);
// Whether it ended without being sent: denied, expired, or ended with its grant.
bool IsRefused(const v1::Approval& approval);

// {id, action, state}, and whichever apply of resource, detail, alreadyApplied and earlier.
client::Json StepJson(const v1::Approval& approval);

// A sentence for each way in which the approvals of one run stand, and then what to do next.
std::vector<std::string> RunSentences(const List& met);

// Adds `approvals`, and those sentences as `approvalSummary`, unless the run met none.
void AddToResult(const List& met, client::Json& result);

// What the requester should do, now that their approvals stand so.
std::string NextStep(const List& approvals);

}  // namespace sandy::approvals
