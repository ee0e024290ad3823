#include "client/report/claim.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "lib/base/crypto.h"
#include "lib/base/text.h"

namespace sandy::report {
namespace {

bool Backs(const AuditRecord& record, const std::string& text) {
  if (record.type() == "evidence") return text == SummaryOf(record);
  const std::vector<std::string> hashes = record.List("resultHashes");
  return record.type() == "mcp_call" && !text.empty() && text == Displayable(text) &&
         std::ranges::find(hashes, Sha256Hex(text)) != hashes.end();
}

}  // namespace

absl::StatusOr<Claim> Claim::Of(size_t ref, AuditRecord record, std::string text) {
  if (!Backs(record, text)) {
    return absl::DataLossError(
        absl::StrCat("audit record ", record.seq(), " does not back the text ", Quote(text)));
  }
  return Claim(ref, std::move(record), std::move(text));
}

Source Claim::source() const {
  return {record_.Text("task"),     record_.Text("server"), record_.Text("tool"),
          record_.Text("argsHash"), record_.at(),           record_.seq()};
}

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

}  // namespace sandy::report
