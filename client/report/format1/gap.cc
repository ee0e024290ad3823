#include "client/report/format1/gap.h"

#include <absl/strings/strip.h>

#include "lib/base/crypto.h"
#include "lib/base/text.h"

namespace sandy::report::format1 {

Gap GapOfCall(const AuditRecord& call) {
  // A reason is shown as Sandy's own text, so only known values are accepted.
  const std::string reason = call.Text("reason");
  const bool known = reason == "server-unavailable" || reason == "empty-result";
  return {.record = call,
          .task = call.Text("task"),
          .server = call.Text("server"),
          .tool = call.Text("tool"),
          .reason = known ? reason : "call-failed",
          .detail = Displayable(call.Text("error")),
          .error_sha256 = call.Text("errorSha256")};
}

std::string SummaryOf(const AuditRecord& evidence) {
  const std::string summary = Displayable(evidence.Text("summary"));
  return summary.empty() ? "(no summary)" : summary;
}

bool IsDetailOf(const Gap& gap, absl::string_view detail) {
  if (!absl::ConsumePrefix(&detail, gap.detail)) return false;
  if (gap.error_sha256.empty()) return detail.empty();
  detail = absl::StripLeadingAsciiWhitespace(absl::StripPrefix(detail, ":"));
  return Sha256Hex(detail) == gap.error_sha256;
}

}  // namespace sandy::report::format1
