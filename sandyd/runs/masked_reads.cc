#include "sandyd/runs/masked_reads.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

namespace sandy {
namespace {

constexpr size_t kSha256HexBytes = 64;

// A multipart upload is refused at its start if possible. But it can start while the object is
// still being read.
bool IsUpload(const std::string& operation) {
  return operation == "PutObject" || operation == "CreateMultipartUpload" ||
         operation == "CompleteMultipartUpload";
}

}  // namespace

std::optional<policy::Decision> MaskedReads::RefusalOf(const gateway::AwsCall& call) const {
  if (call.service() != "s3" || !IsUpload(call.operation())) return std::nullopt;
  const auto refuse = [&](const auto&... cause) {
    return policy::Decision{false,
                            absl::StrCat("Sandy refused s3:", call.operation(), ": ", cause...)};
  };
  const absl::StatusOr<bool> was_read = objects_.Has(run_.uid, run_.session, call.object_sha256());
  if (!was_read.ok()) {
    return refuse("it cannot tell whether this object was read masked: ",
                  was_read.status().message());
  }
  if (*was_read) {
    return refuse(run_.session.empty()
                      ? "within the last day, you"
                      : "this session, or within the last day you or an MCP server of yours,",
                  " read this object with secrets masked, so an upload over it would destroy them; "
                  "write to another key");
  }
  const bool is_being_read = std::ranges::any_of(
      downloads_, [&](const auto& one) { return one.second == call.object_sha256(); });
  if (!is_being_read || call.operation() == "CreateMultipartUpload") return std::nullopt;
  return refuse(
      "this object is still being read, and may hold secrets that get masked; read it to the end "
      "before uploading over it");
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
