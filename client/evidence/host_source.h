#pragma once

#include <map>
#include <memory>
#include <string>

#include "client/evidence/body_index.h"
#include "client/evidence/source.h"
#include "client/rpc/daemon.h"

namespace sandy::evidence {

// Evidence that sandyd keeps. The first body that is read of a run fetches all of that kind, and
// only the last run's are held, so read one run at a time.
class HostSource final : public Source {
 public:
  static absl::StatusOr<std::unique_ptr<HostSource>> Open(const client::Daemon& daemon,
                                                          const v1::ListReceiptsRequest& request);

  explicit HostSource(const client::Daemon& daemon) : daemon_(daemon) {}

  const v1::SessionContents& contents() const override { return list_.contents(); }
  // For RecordReport.
  const std::string& contents_version() const { return list_.contents_version(); }
  // Empty unless it was opened by a report's id.
  const std::string& report_envelope() const { return list_.report_envelope(); }
  // "expired" or "deleted" if the run's bodies have been removed, and otherwise empty.
  std::string Removed(const Run& run) const;

 private:
  struct Fetched {
    std::string run;
    BodyIndex bodies;
    bool is_refused = false;
  };

  absl::StatusOr<std::string> FetchEnvelope(const Run& run) override;
  absl::Status FetchRecords(const Run& run,
                            const std::function<absl::Status(absl::string_view)>& take) override;
  absl::StatusOr<std::string> FetchBody(const Run& run, Kind kind,
                                        const std::string& sha256) override;
  absl::Status Fetch(const Run& run, v1::ReadEvidenceRequest::Part part,
                     const BodyStream::Visitor& visit) const;

  const client::Daemon daemon_;
  v1::ReceiptList list_;
  std::map<std::string, v1::ReceiptList::Receipt> receipts_;  // By run.
  std::map<Kind, Fetched> fetched_;
};

}  // namespace sandy::evidence
