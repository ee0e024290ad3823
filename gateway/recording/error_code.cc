#include "gateway/recording/error_code.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "gateway/aws/documents.h"
#include "gateway/aws/errors.h"

namespace sandy::gateway {
namespace {

constexpr size_t kMaxErrorCodeBytes = 64;

// The first top-level field of a JSON or CBOR body that has one of these names.
std::string TopField(const Response& reply, std::initializer_list<absl::string_view> names) {
  std::string found;
  const FieldVisitor visit = [&](const Field& field) {
    if (found.empty() && !field.is_key && field.path.size() == 1 &&
        std::ranges::count(names, field.name()) > 0) {
      found = std::string(field.value);
    }
  };
  const bool is_cbor = MediaType(reply.headers) == "application/cbor";
  (is_cbor ? ReadCbor(reply.body, visit) : ReadJson(reply.body, visit)).IgnoreError();
  return found;
}

std::string AwsErrorCode(const Response& reply) {
  if (reply.status < 300 && !absl::StrContains(reply.body, "<Error>")) return "";
  if (std::string code = ErrorCode(reply); !code.empty()) return code;
  if (reply.headers.Has("x-amz-error-code"))
    return std::string(reply.headers.Get("x-amz-error-code"));
  // The long form is "namespace#Code".
  const std::string type = TopField(reply, {"type", "code"});
  return type.substr(type.find('#') + 1);
}

}  // namespace

bool MayBeError(const Intent& intent, int status) {
  const std::string& operation = intent.aws().operation();
  return status >= 300 || (intent.aws().service() == "s3" &&
                           (operation == "CopyObject" || operation == "UploadPartCopy" ||
                            operation == "CompleteMultipartUpload"));
}

std::string ErrorCodeOfReply(const Intent& intent, const Response& reply) {
  // "errorType" is Prometheus's.
  const std::string code =
      intent.has_aws() ? AwsErrorCode(reply)
                       : TopField(reply, {intent.has_kubernetes() ? "reason" : "errortype"});
  const bool is_plain = std::ranges::all_of(
      code, [](char c) { return absl::ascii_isalnum(c) || c == '.' || c == '_'; });
  return is_plain && code.size() <= kMaxErrorCodeBytes ? code : "";
}

}  // namespace sandy::gateway
