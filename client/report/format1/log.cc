#include "client/report/format1/log.h"

#include <absl/strings/str_cat.h>

#include "lib/base/text.h"

namespace sandy::report::format1 {

absl::StatusOr<SessionLog> ReadSessionLog(const client::Daemon& daemon, const std::string& session,
                                          bool everyones) {
  constexpr size_t kMaxRecords = 1'000'000;
  v1::ListAuditRequest request;
  request.set_session(ToValidUtf8(session));
  request.set_all(everyones);
  SessionLog log;
  std::stop_source hang_up;
  const auto collect = [&](const v1::AuditRecords& batch) {
    for (const std::string& line : batch.lines()) {
      absl::StatusOr<AuditRecord> record = AuditRecord::Parse(line);
      log.damage.Update(record.status());
      if (record.ok()) log.records.push_back(*std::move(record));
    }
    if (log.records.size() > kMaxRecords) hang_up.request_stop();
  };
  const absl::Status listed = daemon.ListAudit(request, collect, hang_up.get_token());
  if (hang_up.stop_requested()) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the session has more than ", kMaxRecords,
                     " audit records, which is too many for a report; use `sandyctl audit list`"));
  }
  RETURN_IF_ERROR(listed);
  return log;
}

}  // namespace sandy::report::format1
