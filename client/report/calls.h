// What the records of one request or tool call mean, and a summary of a run's calls.
#pragma once

#include <map>
#include <string>

#include "client/report/facts.h"

namespace sandy::report {

// `call` is a request or an mcp_call.
Target TargetOf(const AuditRecord& call);

// Whether the request can change anything. Getting credentials and asking about one's own rights
// are writes to the policy, but they change nothing.
bool IsChange(const AuditRecord& request);

// Whether this error is how AWS says that an optional setting is absent, which answers the
// question.
bool IsAnswer(const std::string& action, const std::string& error_code);

// For example "AccessDenied, HTTP status 403".
std::string DescribeResponse(const AuditRecord& response);

// An mcp_call's reason for having no content. Only known words pass, since it is shown as Sandy's.
std::string ReasonOfToolCall(const AuditRecord& call);

class CallTally {
 public:
  void Add(const AuditRecord& call, Target target, const std::string& result, bool succeeded);
  // `not_kept` is a reply's `notKept`, and may be empty.
  void AddReply(const std::string& not_kept);
  RunCalls Finish() &&;

 private:
  using Counts = std::map<std::string, size_t>;

  RunCalls calls_;
  std::map<std::pair<Target, std::string>, size_t> group_indexes_;
  Counts actions_;
  Counts services_;
  Counts places_;
};

}  // namespace sandy::report
