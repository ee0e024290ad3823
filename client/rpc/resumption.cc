#include "client/rpc/resumption.h"

#include <absl/strings/match.h>

namespace sandy::client {

void RunResumption::Add(const v1::RunEvent& event) {
  if (event.has_accepted()) {
    chunks_in_stream_ = 0;
    if (!std::exchange(run_id_, event.accepted().id()).empty()) return;
  } else if (event.has_output()) {
    if (++chunks_in_stream_ <= chunks_passed_) return;
    ++chunks_passed_;
  }
  has_ended_ = event.has_finished() || event.has_unfinished();
  listener_(event);
}

void AuditResumption::Add(const v1::AuditRecords& batch) {
  v1::AuditRecords fresh;
  for (const std::string& line : batch.lines()) {
    if (is_skipping_) {
      is_skipping_ = line != last_record_;
    } else if (damaged_to_skip_ > 0) {
      --damaged_to_skip_;
    } else if (request_.limit() == 0 || request_.follow() || passed_ < request_.limit()) {
      ++passed_;
      const bool is_record = absl::StartsWith(line, R"({"seq":)");
      if (is_record) last_record_ = line;
      damaged_since_ = is_record ? 0 : damaged_since_ + 1;
      fresh.add_lines(line);
    }
  }
  if (!fresh.lines().empty()) listener_(fresh);
}

v1::ListAuditRequest AuditResumption::Resume() {
  if (passed_ == 0) return request_;
  is_skipping_ = true;
  damaged_to_skip_ = damaged_since_;
  v1::ListAuditRequest request = request_;
  request.clear_limit();  // The log may have grown, so the newest N would differ.
  return request;
}

}  // namespace sandy::client
