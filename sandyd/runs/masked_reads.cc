#include "sandyd/runs/masked_reads.h"

#include <absl/strings/str_cat.h>

namespace sandy {
namespace {

constexpr size_t kSha256HexBytes = 64;

// Every other upload continues one that CreateMultipartUpload began.
bool StartsUpload(const gateway::AwsCall& call) {
  return call.service() == "s3" &&
         (call.operation() == "PutObject" || call.operation() == "CreateMultipartUpload");
}

}  // namespace

std::optional<policy::Decision> MaskedReads::RefusalOf(const gateway::AwsCall& call) const {
  if (!StartsUpload(call)) return std::nullopt;
  const absl::StatusOr<bool> was_read = objects_.Has(run_.uid, run_.session, call.object_sha256());
  if (was_read.ok() && !*was_read) return std::nullopt;
  const std::string cause =
      was_read.ok()
          ? absl::StrCat(run_.session.empty() ? "within the last day, you" : "this session",
                         " read this object with secrets masked, so an upload over it would "
                         "destroy them; write to another key")
          : "it cannot tell whether this object was read masked: " + Message(was_read.status());
  return policy::Decision{false, absl::StrCat("Sandy refused s3:", call.operation(), ": ", cause)};
}

void MaskedReads::Allowed(const gateway::Intent& intent) {
  const gateway::AwsCall& call = intent.aws();
  if (call.operation() == "GetObject" && call.object_sha256().size() == kSha256HexBytes) {
    downloads_[intent.id()] = call.object_sha256();
  }
}

absl::Status MaskedReads::Completed(const gateway::Completion& completion) {
  const auto download = downloads_.extract(completion.id());
  if (download.empty() || completion.masked() == 0) return absl::OkStatus();
  return objects_.Add(run_.uid, run_.session, download.mapped());
}

}  // namespace sandy
