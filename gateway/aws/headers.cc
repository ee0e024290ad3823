#include "gateway/aws/headers.h"

#include <algorithm>
#include <array>
#include <span>

#include <absl/strings/match.h>

namespace sandy::gateway {
namespace {

constexpr absl::string_view kUserAgent = "sandy";

// In these lists, a final "*" stands for any ending.

constexpr auto kTracing = std::to_array<absl::string_view>({"x-amzn-trace-id", "x-amz-user-agent"});

// The headers that the protocols use, followed by those that the SDK's schemas map to parameters.
constexpr auto kUsed = std::to_array<absl::string_view>({"host",
                                                         "authorization",
                                                         "accept",
                                                         "accept-encoding",
                                                         "transfer-encoding",
                                                         "smithy-protocol",
                                                         "x-amz-*",
                                                         "x-amzn-*",
                                                         "content-*",
                                                         "range",
                                                         "if-*",
                                                         "cache-control",
                                                         "expires",
                                                         "allow-revert",
                                                         "client-token",
                                                         "description",
                                                         "grafana-token",
                                                         "inputsource",
                                                         "instance-id",
                                                         "latest-version-number",
                                                         "match-for-version-type",
                                                         "mcp-*",
                                                         "response-content-type",
                                                         "responsecontenttype",
                                                         "staging",
                                                         "uniqueids",
                                                         "useclientcertificateocspendpoint",
                                                         "versionlabel",
                                                         "x-client-token"});

// A bucket that the grant lists may well be someone else's, so reads of S3 get a shorter list.
constexpr auto kUsedByS3Reads =
    std::to_array<absl::string_view>({"host",
                                      "authorization",
                                      "accept-encoding",
                                      "content-length",
                                      "transfer-encoding",
                                      "range",
                                      "if-match",
                                      "if-none-match",
                                      "if-modified-since",
                                      "if-unmodified-since",
                                      "x-amz-date",
                                      "x-amz-security-token",
                                      "x-amz-content-sha256",
                                      "x-amz-checksum-mode",
                                      "x-amz-expected-bucket-owner",
                                      "x-amz-max-parts",
                                      "x-amz-object-attributes",
                                      "x-amz-optional-object-attributes",
                                      "x-amz-part-number-marker",
                                      "x-amz-request-payer",
                                      "x-amz-server-side-encryption-customer-*"});

bool IsListed(std::span<const absl::string_view> list, absl::string_view name) {
  return std::ranges::any_of(list, [name](absl::string_view entry) {
    return entry.back() == '*' ? absl::StartsWith(name, entry.substr(0, entry.size() - 1))
                               : name == entry;
  });
}

}  // namespace

void KeepAwsHeaders(Protocol protocol, Request& request) {
  const bool reads_s3 =
      protocol == Protocol::kS3 && (request.method == "GET" || request.method == "HEAD");
  Headers kept = {{"user-agent", std::string(kUserAgent)},
                  {"x-amz-user-agent", std::string(kUserAgent)}};
  for (const auto& [name, value] : request.headers) {
    const bool used = reads_s3 ? IsListed(kUsedByS3Reads, name) : IsListed(kUsed, name);
    if (used && !IsListed(kTracing, name)) kept.Add(name, value);
  }
  request.headers = std::move(kept);
}

}  // namespace sandy::gateway
