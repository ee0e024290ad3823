#include "client/evidence/host_source.h"

namespace sandy::evidence {

absl::StatusOr<std::unique_ptr<HostSource>> HostSource::Open(
    const client::Daemon& daemon, const v1::ListReceiptsRequest& request) {
  auto source = std::make_unique<HostSource>(daemon);
  RETURN_IF_ERROR(daemon.ListReceipts(request, [&source](const v1::ReceiptList& batch) {
    if (batch.has_contents()) source->list_ = batch;
    for (const v1::ReceiptList::Receipt& receipt : batch.receipts())
      source->receipts_[receipt.run()] = receipt;
  }));
  return source;
}

std::string HostSource::Removed(const Run& run) const {
  const auto found = receipts_.find(run.run());
  return found != receipts_.end() ? found->second.removed() : "";
}

absl::StatusOr<std::string> HostSource::FetchEnvelope(const Run& run) {
  const auto found = receipts_.find(run.run());
  if (found == receipts_.end()) return absl::FailedPreconditionError("the run has not ended yet");
  return found->second.envelope();
}

absl::Status HostSource::Fetch(const Run& run, v1::ReadEvidenceRequest::Part part,
                               const BodyStream::Visitor& visit) const {
  v1::ReadEvidenceRequest request;
  request.set_run_id(run.run());
  request.set_part(part);
  BodyStream stream(visit);
  absl::Status read;
  absl::Status sent = daemon_.ReadEvidence(request, [&](const v1::EvidenceChunk& chunk) {
    if (read.ok()) read = stream.Add(chunk.data());
  });
  RETURN_IF_ERROR(read);
  return sent;
}

absl::Status HostSource::FetchRecords(const Run& run,
                                      const std::function<absl::Status(absl::string_view)>& take) {
  return Fetch(run, v1::ReadEvidenceRequest::RECORDS,
               [&take](const std::string& sha256, absl::string_view packed) {
                 ASSIGN_OR_RETURN(const std::string piece, Unpack(sha256, packed));
                 return take(piece);
               });
}

absl::StatusOr<std::string> HostSource::FetchBody(const Run& run, Kind kind,
                                                  const std::string& sha256) {
  if (const std::string removed = Removed(run); !removed.empty()) {
    return absl::NotFoundError(removed == "deleted" ? "its session was deleted" : "it has expired");
  }
  if (fetched_[kind].run != run.run()) {
    Fetched fetched = {.run = run.run()};
    const auto part =
        kind == Kind::kInput ? v1::ReadEvidenceRequest::INPUTS : v1::ReadEvidenceRequest::BODIES;
    const absl::Status read = Fetch(run, part, std::bind_front(&BodyIndex::Add, &fetched.bodies));
    fetched.is_refused = absl::IsNotFound(read);
    if (!fetched.is_refused) RETURN_IF_ERROR(read);
    fetched_[kind] = std::move(fetched);
  }
  if (fetched_[kind].is_refused)
    return absl::NotFoundError("only the run's owner and the policy's auditors may read it");
  return fetched_[kind].bodies.Read(sha256);
}

}  // namespace sandy::evidence
