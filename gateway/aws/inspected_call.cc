#include "gateway/aws/inspected_call.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "gateway/aws/naming.h"
#include "gateway/aws/parameters.h"
#include "lib/base/crypto.h"
#include "lib/base/names.h"
#include "lib/base/text.h"

namespace sandy::gateway {
namespace {

constexpr absl::string_view kPayloadHash = "x-amz-content-sha256";

absl::Status CheckScope(const Endpoint& endpoint, const Authorization& claim) {
  if (claim.signing_name != endpoint.api().signing_name) {
    return absl::PermissionDeniedError(
        absl::StrCat("the request is signed for the service ", Quote(claim.signing_name),
                     " but sent to a host of ", endpoint.api().signing_name,
                     "; do not set the client's endpoint"));
  }
  if (endpoint.region.empty() ? !Region::Parse(claim.region).ok()
                              : claim.region != endpoint.region) {
    return absl::PermissionDeniedError(
        absl::StrCat("the request is signed for the region ", Quote(claim.region),
                     ", which its host does not serve; set the client's region, not its endpoint"));
  }
  return absl::OkStatus();
}

absl::Status CheckPayload(const Endpoint& endpoint, const Request& request) {
  if (!request.headers.Has(kPayloadHash)) return absl::OkStatus();
  const absl::string_view declared = request.headers.Get(kPayloadHash);
  const bool streams = BodyStreams(endpoint, request);
  if (declared == "UNSIGNED-PAYLOAD") return absl::OkStatus();
  if (streams && declared == "STREAMING-UNSIGNED-PAYLOAD-TRAILER") return absl::OkStatus();
  if (absl::StartsWith(declared, "STREAMING-")) {
    return absl::PermissionDeniedError(
        "streams that sign each chunk or event are not supported; send the body whole");
  }
  // S3 itself compares a streamed body with its hash.
  if (streams ? declared.size() == 64 && std::ranges::all_of(declared, absl::ascii_isxdigit)
              : declared == Sha256Hex(request.body)) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError("x-amz-content-sha256 is not the hash of the body");
}

absl::StatusOr<Authorization> Authenticate(const Endpoint& endpoint, const Request& request,
                                           const Keys& placeholder) {
  ASSIGN_OR_RETURN(Authorization claim, ParseAuthorization(request));
  RETURN_IF_ERROR(CheckScope(endpoint, claim));
  RETURN_IF_ERROR(CheckPayload(endpoint, request));
  RETURN_IF_ERROR(VerifySignature(request, claim, endpoint.api().signs_raw_path, placeholder));
  return claim;
}

}  // namespace

Endpoint AddressedEndpoint(const Endpoint& endpoint, const Request& request) {
  const absl::StatusOr<Authorization> claim = ParseAuthorization(request);
  return endpoint.SignedAs(claim.ok() ? claim->signing_name : "");
}

bool BodyStreams(const Endpoint& endpoint, const Request& request) {
  if (endpoint.api().protocol != Protocol::kS3 || !request.headers.Has(kPayloadHash)) return false;
  if (request.method != "PUT" && request.method != "POST") return true;
  return !BodyHasParameters(Protocol::kS3, "s3:" + NameOperation(endpoint, request).value_or(""));
}

InspectedCall InspectCall(const Endpoint& endpoint, const Request& request,
                          const Keys& placeholder) {
  const absl::StatusOr<std::string> operation = NameOperation(endpoint, request);
  InspectedCall call = {.operation = operation.value_or(""),
                        .region = endpoint.region,
                        .authorization = Authenticate(endpoint, request, placeholder)};
  if (call.authorization.ok()) {
    call.region = call.authorization->region;
    if (!operation.ok()) call.authorization = operation.status();
  }
  return call;
}

}  // namespace sandy::gateway
