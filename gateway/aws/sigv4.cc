#include "gateway/aws/sigv4.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <openssl/crypto.h>

#include "lib/base/crypto.h"

namespace sandy::gateway {
namespace {

constexpr absl::string_view kAlgorithm = "AWS4-HMAC-SHA256";
// What a client of HTTP/2 signs in place of Host.
constexpr absl::string_view kAuthority = ":authority";
constexpr absl::string_view kTerminator = "aws4_request";

absl::Status Refuse(absl::string_view message) { return absl::PermissionDeniedError(message); }

std::string CanonicalPath(absl::string_view path) {
  std::vector<std::string> segments;
  for (const absl::string_view segment : absl::StrSplit(path, '/', absl::SkipEmpty())) {
    if (segment == "..") {
      if (!segments.empty()) segments.pop_back();
    } else if (segment != ".") {
      segments.push_back(PercentEncode(segment));
    }
  }
  return absl::StrCat("/", absl::StrJoin(segments, "/"),
                      !segments.empty() && absl::EndsWith(path, "/") ? "/" : "");
}

std::string CanonicalQuery(const Query& query) {
  std::multiset<std::pair<std::string, std::string>> sorted;
  for (const auto& [key, value] : query) sorted.emplace(PercentEncode(key), PercentEncode(value));
  return absl::StrJoin(sorted, "&", absl::PairFormatter("="));
}

std::string CanonicalRequest(const Request& request, const std::vector<std::string>& names,
                             bool raw_path) {
  std::string text =
      absl::StrCat(request.method, "\n", raw_path ? request.path : CanonicalPath(request.path),
                   "\n", CanonicalQuery(request.query), "\n");
  for (const std::string& name : names) {
    const auto words = absl::StrSplit(request.headers.Get(name == kAuthority ? "host" : name),
                                      absl::ByAnyChar(" \t"), absl::SkipEmpty());
    absl::StrAppend(&text, name, ":", absl::StrJoin(words, " "), "\n");
  }
  const absl::string_view declared = request.headers.Get("x-amz-content-sha256");
  return absl::StrCat(text, "\n", absl::StrJoin(names, ";"), "\n",
                      declared.empty() ? Sha256Hex(request.body) : std::string(declared));
}

std::string Scope(const Authorization& auth) {
  return absl::StrCat(auth.date, "/", auth.region, "/", auth.signing_name, "/", kTerminator);
}

std::string SignatureTimestamp(absl::Time time) {
  return absl::FormatTime("%Y%m%dT%H%M%SZ", time, absl::UTCTimeZone());
}

std::string SignatureAt(absl::string_view timestamp, const Request& request,
                        const Authorization& auth, bool raw_path, const Keys& keys) {
  std::string key = HmacSha256("AWS4" + keys.secret_access_key, auth.date);
  key = HmacSha256(HmacSha256(HmacSha256(key, auth.region), auth.signing_name), kTerminator);
  return absl::BytesToHexString(HmacSha256(
      key, absl::StrCat(kAlgorithm, "\n", timestamp, "\n", Scope(auth), "\n",
                        Sha256Hex(CanonicalRequest(request, auth.signed_headers, raw_path)))));
}

std::string Signature(const Request& request, const Authorization& auth, bool raw_path,
                      const Keys& keys) {
  return SignatureAt(request.headers.Get("x-amz-date"), request, auth, raw_path, keys);
}

bool IsPresigned(const Query& query) {
  constexpr auto kKeys = std::to_array<absl::string_view>(
      {"x-amz-signature", "x-amz-credential", "x-amz-security-token", "awsaccesskeyid"});
  return std::ranges::any_of(query, [&](const Parameter& given) {
    const std::string key = absl::AsciiStrToLower(given.key);
    return std::ranges::find(kKeys, absl::string_view(key)) != kKeys.end();
  });
}

}  // namespace

absl::StatusOr<Authorization> ParseAuthorization(const Request& request) {
  if (IsPresigned(request.query)) {
    return Refuse("presigned URLs are not supported; send the command with an AWS SDK client");
  }
  absl::string_view header = request.headers.Get("authorization");
  if (header.empty()) {
    return Refuse(
        "the request is unsigned; send it with an AWS SDK client and its default credentials");
  }
  if (absl::StartsWith(header, "AWS4-ECDSA-")) {
    return Refuse("SigV4a is not supported; use a regional endpoint, which takes SigV4");
  }
  if (!absl::ConsumePrefix(&header, absl::StrCat(kAlgorithm, " "))) {
    return Refuse("only SigV4 is supported; use an AWS SDK client and its default credentials");
  }
  std::map<absl::string_view, absl::string_view> fields;
  for (const absl::string_view field : absl::StrSplit(header, ',')) {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(absl::StripAsciiWhitespace(field), absl::MaxSplits('=', 1));
    fields.insert(parts);
  }
  const std::vector<std::string> scope = absl::StrSplit(fields["Credential"], '/');
  std::vector<std::string> names = absl::StrSplit(fields["SignedHeaders"], ';');
  // Forbid repeated names, or a small request could expand into a huge canonical request.
  const bool ascending = std::ranges::adjacent_find(names, std::greater_equal()) == names.end();
  if (scope.size() != 5 || scope[4] != kTerminator || fields["Signature"].empty() || !ascending ||
      !std::ranges::any_of(names,
                           [](const auto& name) { return name == "host" || name == kAuthority; })) {
    return Refuse("the Authorization header is not well-formed SigV4");
  }
  return Authorization{.access_key_id = scope[0],
                       .date = scope[1],
                       .region = scope[2],
                       .signing_name = scope[3],
                       .signed_headers = std::move(names),
                       .signature = std::string(fields["Signature"])};
}

absl::Status VerifySignature(const Request& request, const Authorization& claim, bool raw_path,
                             const Keys& keys) {
  if (claim.access_key_id != keys.access_key_id) {
    return Refuse(
        "the request is signed with keys that are not this run's; "
        "let the AWS SDK find its default credentials");
  }
  const std::string expected = Signature(request, claim, raw_path, keys);
  if (claim.signature.size() != expected.size() ||
      CRYPTO_memcmp(claim.signature.data(), expected.data(), expected.size()) != 0) {
    return Refuse("the signature does not match the request; do not change it after signing");
  }
  return absl::OkStatus();
}

void Resign(Request& request, const Authorization& original, bool raw_path, const Keys& keys,
            absl::Time now) {
  const std::string timestamp = SignatureTimestamp(now);
  request.headers.Remove("authorization");
  request.headers.Remove("x-amz-security-token");
  request.headers.Set("x-amz-date", timestamp);
  if (!keys.session_token.empty()) request.headers.Add("x-amz-security-token", keys.session_token);

  Authorization auth = original;
  auth.date = timestamp.substr(0, timestamp.find('T'));
  auth.signed_headers.clear();
  for (const Header& header : request.headers) {
    if (header.name == "host" || absl::StartsWith(header.name, "x-amz-") ||
        std::ranges::binary_search(original.signed_headers, header.name)) {
      auth.signed_headers.push_back(header.name);
    }
  }
  std::ranges::sort(auth.signed_headers);
  request.headers.Add("authorization",
                      absl::StrCat(kAlgorithm, " Credential=", keys.access_key_id, "/", Scope(auth),
                                   ", SignedHeaders=", absl::StrJoin(auth.signed_headers, ";"),
                                   ", Signature=", Signature(request, auth, raw_path, keys)));
}

void Presign(Request& request, Authorization scope, const Keys& keys, absl::Time now,
             absl::Duration lifetime) {
  const std::string timestamp = SignatureTimestamp(now);
  scope.date = timestamp.substr(0, timestamp.find('T'));
  for (const Header& header : request.headers) scope.signed_headers.push_back(header.name);
  std::ranges::sort(scope.signed_headers);
  Query& query = request.query;
  query.push_back({"X-Amz-Algorithm", std::string(kAlgorithm)});
  query.push_back({"X-Amz-Credential", absl::StrCat(keys.access_key_id, "/", Scope(scope))});
  query.push_back({"X-Amz-Date", timestamp});
  query.push_back({"X-Amz-Expires", absl::StrCat(absl::ToInt64Seconds(lifetime))});
  query.push_back({"X-Amz-SignedHeaders", absl::StrJoin(scope.signed_headers, ";")});
  if (!keys.session_token.empty()) query.push_back({"X-Amz-Security-Token", keys.session_token});
  query.push_back(
      {"X-Amz-Signature", SignatureAt(timestamp, request, scope, /*raw_path=*/false, keys)});
}

}  // namespace sandy::gateway
