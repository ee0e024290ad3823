#include "gateway/aws/owner_names.h"

#include <re2/re2.h>

#include <algorithm>
#include <iterator>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

namespace sandy::gateway {
namespace {

constexpr size_t kAccountDigits = 12;
// A number of this many digits could be an account that has lost its leading zeros.
constexpr size_t kFewestAccountDigits = 9;
constexpr size_t kMaxBucketBytes = 255;
constexpr int kMaxEscapeLayers = 2;

// Patterns match bytes, so that malformed UTF-8 cannot end a search.
class Pattern : public RE2 {
 public:
  explicit Pattern(const std::string& pattern) : RE2(pattern, RE2::Latin1) {}
};

re2::StringPiece Piece(absl::string_view text) { return {text.data(), text.size()}; }

// Captures the bucket: in the first group for a virtual host, and in the second for a path.
std::string S3UrlPattern() {
  const std::string host =
      R"(s3(?:-fips|-accelerate)?(?:\.dualstack)?(?:[.-][a-z]{2,4}(?:-[a-z]+)+-\d+|-external-1)?)"
      R"(\.amazonaws\.(?:com\.cn|com|eu)(?::443)?)";
  return absl::StrCat(R"((?i)https?://(?:([\w.-]+)\.)", host, "|", host, R"(/([\w.-]+)))");
}

// Unlike PercentDecode, this passes over a malformed escape, as some servers do.
std::string DecodeLeniently(absl::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '%' && at + 2 < text.size() && absl::ascii_isxdigit(text[at + 1]) &&
        absl::ascii_isxdigit(text[at + 2])) {
      decoded += absl::HexStringToBytes(text.substr(at + 1, 2));
      at += 2;
    } else {
      decoded += text[at];
    }
  }
  return decoded;
}

}  // namespace

void OwnerNames::AddText(absl::string_view text) {
  std::string decoded;
  for (int layer = 0; layer <= kMaxEscapeLayers; ++layer) {
    if (absl::StrContains(text, ':')) {
      AddArns(text);
      AddS3Locations(text);
    }
    if (!absl::StrContains(text, '%')) return;
    decoded = DecodeLeniently(text);
    text = decoded;
  }
}

void OwnerNames::AddArns(absl::string_view text) {
  // The partition may be missing, as Lambda allows. The account part of AWS's own resources is
  // empty or a word, such as "aws".
  static const Pattern kStart(R"((?i)arn:(?:aws[a-z-]*|\*)?:)");
  static const Pattern kAccount(R"([^:]{0,64}:[^:]{0,64}:([^:/"',]{0,64}))");
  // A bucket's name that goes on with a wildcard or a variable is a pattern in a policy.
  static const Pattern kBucket(R"((?i)s3:[^:]{0,64}::([\w.-]+)([*?$]?))");
  re2::StringPiece rest = Piece(text);
  while (RE2::FindAndConsume(&rest, kStart)) {
    std::string account;
    if (re2::StringPiece arn = rest; RE2::Consume(&arn, kAccount, &account)) {
      AddAccountDigits(account);
    }
    std::string bucket;
    std::string wildcard;
    if (re2::StringPiece arn = rest; RE2::Consume(&arn, kBucket, &bucket, &wildcard)) {
      if (wildcard.empty()) AddBucketName(bucket);
    }
  }
}

void OwnerNames::AddQuerySources(absl::string_view query) {
  static const Pattern kSource(
      R"((?i)arn:[a-z-]*:(?:logs|cloudtrail):[\w-]*:(\d+):(?:log-group|eventdatastore))");
  re2::StringPiece rest = Piece(query);
  for (std::string account; RE2::FindAndConsume(&rest, kSource, &account);) {
    AddAccountDigits(account);
  }
}

void OwnerNames::AddS3Locations(absl::string_view text) {
  static const Pattern kUri(R"((?i)s3[an]?://([\w.-]+))");
  static const Pattern kUrl(S3UrlPattern());
  std::string bucket;
  for (re2::StringPiece rest = Piece(text); RE2::FindAndConsume(&rest, kUri, &bucket);) {
    // What follows "s3://" may be an access point's ARN, which AddArns finds.
    if (bucket != "arn" || !rest.starts_with(":")) AddBucketName(bucket);
  }
  std::string in_path;
  for (re2::StringPiece rest = Piece(text); RE2::FindAndConsume(&rest, kUrl, &bucket, &in_path);) {
    AddBucketName(absl::AsciiStrToLower(bucket) + in_path);
  }
}

void OwnerNames::AddPartialArn(absl::string_view text) {
  static const Pattern kAccount(R"((?:^|[:\s])(\d{12}):)");
  const std::string decoded = DecodeLeniently(DecodeLeniently(text));
  re2::StringPiece rest = decoded;
  for (std::string account; RE2::FindAndConsume(&rest, kAccount, &account);) {
    AddAccountDigits(account);
  }
}

void OwnerNames::AddAccount(absl::string_view value) {
  // Such a parameter may also hold a word, such as "self". In Glue, a catalogue's name can follow
  // the number.
  static const Pattern kNumber(R"(^\s*\+?(\d[\d -]*)\s*(?:$|[:/.]))");
  std::string number;
  if (RE2::PartialMatch(DecodeLeniently(value), kNumber, &number)) AddAccountDigits(number);
}

void OwnerNames::AddBucket(absl::string_view value) {
  static const Pattern kLocation(R"((?i)^(?:arn:aws[a-z-]*:s3|s3[an]?://[\w.-]))");
  // CloudFront takes a bucket's host name.
  static const Pattern kName(R"(^/?([\w.-]+?)(?:\.s3\.amazonaws\.com)?(?:$|/))");
  // AddText finds the bucket in an ARN or a location.
  if (value.empty() || RE2::PartialMatch(Piece(value), kLocation)) return;
  std::string name;
  if (RE2::PartialMatch(Piece(value), kName, &name)) {
    AddBucketName(name);
  } else if (!AddObjectUrl(value)) {
    unclear_ = true;
  }
}

void OwnerNames::AddAccessPointHost(absl::string_view label) {
  static const Pattern kLabel(R"(([a-z0-9-]+)-(\d{12}))");
  std::string name;
  std::string account;
  if (RE2::FullMatch(Piece(label), kLabel, &name, &account)) {
    AddAccessPoint(name, account);
  } else {
    unclear_ = true;
  }
}

void OwnerNames::AddCopySource(absl::string_view value) {
  static const Pattern kAccessPoint(
      R"(^/?arn:aws[a-z-]*:s3:[a-z0-9-]+:(\d{12}):accesspoint/([a-z0-9-]{1,63})/object/)");
  static const Pattern kObject(R"(^/?([\w.-]+)/)");
  const std::string source = DecodeLeniently(value);
  std::string name;
  std::string account;
  if (RE2::PartialMatch(source, kAccessPoint, &account, &name)) {
    AddAccessPoint(name, account);
  } else if (RE2::PartialMatch(source, kObject, &name)) {
    AddBucketName(name);
  } else {
    unclear_ = true;
  }
}

void OwnerNames::AddQueueUrl(absl::string_view value) {
  // SQS ignores the host. A bare name is that of a queue in the caller's own account.
  static const Pattern kUrl(R"((?:https?://[\w.:-]+/(\d{12})/)?[\w-]+(?:\.fifo)?)");
  std::string account;
  if (!RE2::FullMatch(Piece(value), kUrl, &account)) unclear_ = true;
  AddAccountDigits(account);
}

bool OwnerNames::AddObjectUrl(absl::string_view value) {
  static const Pattern kUrl(S3UrlPattern() + R"(/[^\s\\]*)");
  static const Pattern kUri(R"(s3://([\w.-]+)/[^\s\\]*)");
  // A client that resolves dot segments would end up in another bucket.
  static const Pattern kDots(R"((?i)(?:/|%2f)(?:\.|%2e){2})");
  std::string bucket;
  std::string in_path;
  if (RE2::PartialMatch(Piece(value), kDots)) return false;
  if (!RE2::FullMatch(Piece(value), kUrl, &bucket, &in_path) &&
      !RE2::FullMatch(Piece(value), kUri, &in_path)) {
    return false;
  }
  AddBucketName(absl::AsciiStrToLower(bucket) + in_path);
  return true;
}

void OwnerNames::AddAccountDigits(absl::string_view text) {
  std::string digits;
  std::ranges::copy_if(text, std::back_inserter(digits), absl::ascii_isdigit);
  if (digits.size() == kAccountDigits) {
    if (!too_many()) accounts_.insert(digits);
  } else if (digits.size() >= kFewestAccountDigits) {
    unclear_ = true;
  }
}

void OwnerNames::AddBucketName(const std::string& name) {
  static const Pattern kName(R"([A-Za-z0-9][\w.-]*)");
  if (name.empty()) return;
  if (name.size() > kMaxBucketBytes || !RE2::FullMatch(name, kName)) {
    unclear_ = true;
  } else if (!too_many()) {
    buckets_.emplace(name, "");
  }
}

void OwnerNames::AddAccessPoint(const std::string& name, const std::string& account) {
  AddAccountDigits(account);
  if (!too_many()) buckets_.emplace("accesspoint/" + name, account);
}

}  // namespace sandy::gateway
