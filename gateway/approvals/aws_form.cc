#include "gateway/approvals/aws_form.h"

#include <algorithm>
#include <array>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <boost/crc.hpp>
#include <openssl/evp.h>

#include "gateway/approvals/form.h"
#include "gateway/approvals/idempotency_tokens.h"
#include "gateway/aws/documents.h"
#include "gateway/aws/headers.h"
#include "lib/base/crypto.h"
#include "lib/base/limits.h"

namespace sandy::gateway {
namespace {

constexpr absl::string_view kBodyHash = "x-amz-content-sha256";
constexpr absl::string_view kChecksumPrefix = "x-amz-checksum-";
constexpr absl::string_view kChecksumAlgorithm = "x-amz-sdk-checksum-algorithm";
constexpr absl::string_view kLineEnd = "\r\n";

template <size_t kBits, uint64_t kPolynomial>
std::string CrcOf(absl::string_view body) {
  constexpr uint64_t kOnes = UINT64_MAX >> (64 - kBits);
  const uint64_t sum =
      boost::crc<kBits, kPolynomial, kOnes, kOnes, true, true>(body.data(), body.size());
  std::string bytes;
  for (size_t shift = kBits; shift > 0; shift -= 8) bytes += static_cast<char>(sum >> (shift - 8));
  return bytes;
}

template <const EVP_MD* (*kAlgorithm)()>
std::string HashOf(absl::string_view body) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> hash = {};
  unsigned size = 0;
  if (EVP_Digest(body.data(), body.size(), hash.data(), &size, kAlgorithm(), nullptr) != 1)
    return "";
  return {hash.begin(), hash.begin() + size};
}

struct Checksum {
  absl::string_view header;
  std::string (*of)(absl::string_view body);
};

constexpr auto kChecksums = std::to_array<Checksum>({
    {"content-md5", HashOf<EVP_md5>},
    {"x-amz-checksum-crc32", CrcOf<32, 0x04C11DB7>},
    {"x-amz-checksum-crc32c", CrcOf<32, 0x1EDC6F41>},
    {"x-amz-checksum-crc64nvme", CrcOf<64, 0xAD93D23594C93659>},
    {"x-amz-checksum-sha1", HashOf<EVP_sha1>},
    {"x-amz-checksum-sha256", HashOf<EVP_sha256>},
});

// Any other value stays in the form: it may be the checksum of a whole multipart upload.
void HideChecksumsOfBody(Request& shown) {
  for (const auto& [header, of] : kChecksums) {
    const absl::string_view stated = shown.headers.Get(header);
    if (stated.empty() || stated != absl::Base64Escape(of(shown.body))) continue;
    shown.headers.Remove(header);
    const absl::string_view algorithm = absl::StripPrefix(header, kChecksumPrefix);
    if (absl::EqualsIgnoreCase(shown.headers.Get(kChecksumAlgorithm), algorithm))
      shown.headers.Remove(kChecksumAlgorithm);
  }
}

// Takes "SIZE\r\nDATA\r\n" from the front of `rest`, up to and including "0\r\n".
bool TakeChunks(absl::string_view& rest, std::string& content) {
  while (true) {
    const absl::string_view digits = rest.substr(0, rest.find(kLineEnd));
    size_t size = 0;
    rest.remove_prefix(digits.size());
    if (!std::ranges::all_of(digits, absl::ascii_isxdigit) || !absl::SimpleHexAtoi(digits, &size) ||
        !absl::ConsumePrefix(&rest, kLineEnd) || size > rest.size()) {
      return false;
    }
    if (size == 0) return true;
    content.append(rest.data(), size);
    rest.remove_prefix(size);
    if (!absl::ConsumePrefix(&rest, kLineEnd)) return false;
  }
}

// Moves the checksum that follows the last chunk to a header, where S3 takes it too.
bool TakeTrailer(absl::string_view rest, Headers& headers) {
  const std::string name = absl::AsciiStrToLower(headers.Get("x-amz-trailer"));
  headers.Remove("x-amz-trailer");
  rest = absl::StripTrailingAsciiWhitespace(rest);
  if (name.empty()) return rest.empty();
  if (std::ranges::count(kChecksums, name, &Checksum::header) == 0 || headers.Has(name) ||
      !absl::ConsumePrefix(&rest, name + ":") || !std::ranges::all_of(rest, absl::ascii_isgraph)) {
    return false;
  }
  headers.Add(name, rest);
  return true;
}

// Where the chunks of an upload end depends on how the SDK happened to read its source.
absl::Status JoinChunks(Request& request) {
  Headers& headers = request.headers;
  absl::string_view rest = request.body;
  std::string content;
  if (!TakeChunks(rest, content) || !TakeTrailer(rest, headers) ||
      (headers.Has("x-amz-decoded-content-length") &&
       headers.Get("x-amz-decoded-content-length") != absl::StrCat(content.size()))) {
    return absl::InvalidArgumentError(
        "the request needs approval, and its aws-chunked body is malformed; send the body whole");
  }
  request.body = std::move(content);
  headers.Remove("x-amz-decoded-content-length");
  std::vector<std::string> encodings =
      absl::StrSplit(headers.Get("content-encoding"), absl::ByAnyChar(", "), absl::SkipEmpty());
  std::erase(encodings, "aws-chunked");
  headers.Remove("content-encoding");
  if (!encodings.empty()) headers.Add("content-encoding", absl::StrJoin(encodings, ","));
  return absl::OkStatus();
}

absl::Status DecodeBody(Protocol protocol, Request& request) {
  const absl::string_view hash = request.headers.Get(kBodyHash);
  if (absl::StartsWith(hash, "STREAMING-")) return JoinChunks(request);
  if (IsSha256(hash) && !absl::EqualsIgnoreCase(hash, Sha256Hex(request.body)))
    return absl::InvalidArgumentError("x-amz-content-sha256 is not the hash of the body");
  // An approver cannot read gzip, and its header has the time in it.
  if ((protocol == Protocol::kJson || protocol == Protocol::kCbor) &&
      request.headers.Get("content-encoding") == "gzip") {
    absl::StatusOr<std::string> plain = Gunzip(request.body, kMaxApprovalBytes);
    if (!plain.ok()) return TooLargeToApprove();  // Inspect has already found it well-formed.
    request.body = *std::move(plain);
    request.headers.Remove("content-encoding");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> AwsForm(const ServerAddress& server, const AwsOperation& operation,
                                    Request& request) {
  KeepAwsHeaders(operation.protocol, request);
  DropAttemptHeaders(request);
  for (const char* name :
       {"authorization", "x-amz-date", "x-amz-security-token", "x-amz-user-agent"})
    request.headers.Remove(name);
  RETURN_IF_ERROR(DecodeBody(operation.protocol, request));
  if (request.headers.Has(kBodyHash)) request.headers.Set(kBodyHash, Sha256Hex(request.body));

  Request shown = request;
  shown.headers.Remove(kBodyHash);
  HideChecksumsOfBody(shown);
  HideIdempotencyTokens(operation, shown);
  return FormOf(server, request, shown);
}

}  // namespace sandy::gateway
