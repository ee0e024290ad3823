#pragma once

#include <string>

#include "client/evidence/record.h"

namespace sandy::report::format1 {

using evidence::AuditRecord;

// Data that was asked for and not obtained, as when a call failed.
struct Gap {
  AuditRecord record;  // The first, if it happened more than once.
  std::string task;    // In a session, the run.
  std::string server;  // In a session, empty unless a script called an MCP tool.
  std::string tool;    // In a session, also a request's action, or the script that failed.
  // "server-unavailable", "call-failed" or "empty-result"; in a session also "call-refused",
  // "run-failed" or "run-unfinished".
  std::string reason;
  std::string detail;  // Displayable, and maybe of several lines.
  size_t count = 1;
  std::string error_sha256;  // Of the server's error text, which the log does not hold.

  std::string Action() const { return server.empty() ? tool : server + "/" + tool; }
};

// The gap for an mcp_call that returned no content.
Gap GapOfCall(const AuditRecord& call);

// The text that an evidence record puts in a report.
std::string SummaryOf(const AuditRecord& evidence);

// Whether `detail` is the gap's logged detail, followed by the server's error text if the log has a
// hash of one.
bool IsDetailOf(const Gap& gap, absl::string_view detail);

}  // namespace sandy::report::format1
