#include "gateway/filters/range.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/masking/file_masker.h"

namespace sandy::gateway {
namespace {

using Pair = std::pair<absl::string_view, absl::string_view>;

constexpr int kPartialContent = 206;
constexpr int kPastEnd = 416;
constexpr absl::string_view kPartNumber = "partNumber";
// In UTF-16, each character takes two bytes.
constexpr uint64_t kOverlap = 2 * masking::kOverlapBytes;
// Larger than any file, and small enough that no sum here overflows.
constexpr uint64_t kOpenEnd = uint64_t{1} << 62;

std::optional<uint64_t> ParseOffset(absl::string_view text) {
  uint64_t offset = 0;
  if (!std::ranges::all_of(text, absl::ascii_isdigit) || !absl::SimpleAtoi(text, &offset)) {
    return std::nullopt;
  }
  return std::min(offset, kOpenEnd);
}

std::string RangeHeader(ByteRange range) {
  return absl::StrCat("bytes=", range.first, "-",
                      range.last >= kOpenEnd ? "" : absl::StrCat(range.last));
}

absl::Status WrongRange() {
  return absl::UnavailableError(
      "its reply is withheld, as it is not the range that Sandy asked for, and a secret could be "
      "cut in two; ask for the whole body");
}

}  // namespace

std::optional<ContentRange> ContentRange::Parse(const Headers& reply) {
  absl::string_view text = reply.Get("content-range");
  if (!absl::ConsumePrefix(&text, "bytes ")) return std::nullopt;
  const Pair halves = absl::StrSplit(text, absl::MaxSplits('/', 1));
  const Pair ends = absl::StrSplit(halves.first, absl::MaxSplits('-', 1));
  const auto first = ParseOffset(ends.first);
  const auto last = ParseOffset(ends.second);
  const auto size = ParseOffset(halves.second);
  if (!first || !last || !size || *first > *last || *last >= *size) return std::nullopt;
  return ContentRange{{*first, *last}, *size};
}

absl::StatusOr<std::optional<RangeFetch>> RangeFetch::For(const Request& request, bool has_parts) {
  if (request.method != "GET") return std::nullopt;
  if (!request.headers.Has("range")) {
    const bool names_part = std::ranges::count(request.query, kPartNumber, &Parameter::key) > 0;
    return has_parts && names_part ? std::optional(RangeFetch(request)) : std::nullopt;
  }
  absl::string_view text = request.headers.Get("range");
  const bool in_bytes = absl::ConsumePrefix(&text, "bytes=") && absl::StrContains(text, '-');
  const Pair ends = absl::StrSplit(text, absl::MaxSplits('-', 1));
  const auto first = ParseOffset(ends.first);
  const auto last = ends.second.empty() ? kOpenEnd : ParseOffset(ends.second);

  RangeFetch fetch(request);
  if (in_bytes && ends.first.empty() && !ends.second.empty() && last) {
    fetch.suffix_ = last;
  } else if (in_bytes && first && last && *first <= *last) {
    fetch.wanted_ = ByteRange{*first, *last};
    if (*first <= kOverlap) fetch.step_ = Step::kWithOverlap;
  } else {
    return absl::PermissionDeniedError(
        "Sandy can mask secrets only in one range of bytes, such as \"bytes=0-1023\"; ask for each "
        "range by itself");
  }
  return fetch;
}

ByteRange RangeFetch::WithOverlap() const {
  // An even offset keeps the units of UTF-16 whole.
  const uint64_t first = (wanted_->first - std::min(wanted_->first, kOverlap)) & ~uint64_t{1};
  return {first, wanted_->last + kOverlap};
}

Request RangeFetch::NextRequest() const {
  Request request = asked_;
  // So that all the replies are of one version of the file. A weak tag cannot be used for that.
  if (absl::StartsWith(etag_, "\"") && !request.headers.Has("if-match")) {
    request.headers.Add("if-match", etag_);
  }
  if (step_ == Step::kAsAsked || step_ == Step::kPartBounds) return request;
  if (!request.headers.Has("range")) {
    std::erase_if(request.query, [](const Parameter& one) { return one.key == kPartNumber; });
  }
  const ByteRange start = {0, masking::kFileStartBytes - 1};
  request.headers.Set("range", RangeHeader(step_ == Step::kFileStart ? start : WithOverlap()));
  return request;
}

bool RangeFetch::IsFinal(int status, const Headers& reply) const {
  // An empty file has no first bytes.
  if (step_ == Step::kFileStart) return status != kPartialContent && status != kPastEnd;
  const std::optional<ContentRange> got = ContentRange::Parse(reply);
  if (status != kPartialContent || !got || step_ == Step::kAsAsked) return true;
  if (step_ == Step::kWithOverlap) return wanted_->first < got->file_size;
  return got->range.last - got->range.first + 1 == got->file_size;
}

absl::Status RangeFetch::Learn(int status, const Headers& reply, std::string body) {
  // The range is past the end of the file. Send the original request, so that the script gets the
  // server's own error.
  if (status == kPastEnd || step_ == Step::kWithOverlap) {
    step_ = Step::kAsAsked;
    file_start_.reset();
    return absl::OkStatus();
  }
  const std::optional<ContentRange> got = ContentRange::Parse(reply);
  if (!got) return WrongRange();
  if (step_ == Step::kPartBounds) {
    wanted_ = got->range;
    parts_count_ = std::string(reply.Get("x-amz-mp-parts-count"));
    step_ = Step::kWithOverlap;
    return absl::OkStatus();
  }
  if (got->range.first != 0) return WrongRange();
  etag_ = std::string(reply.Get("etag"));
  if (suffix_) wanted_ = ByteRange{got->file_size - std::min(got->file_size, *suffix_), kOpenEnd};
  const bool is_binary = masking::DetectEncoding(body) == masking::Encoding::kBinary;
  step_ = is_binary ? Step::kAsAsked : wanted_ ? Step::kWithOverlap : Step::kPartBounds;
  file_start_ = std::move(body);
  return absl::OkStatus();
}

absl::StatusOr<RangeFetch::Cut> RangeFetch::CutOf(const Headers& reply) const {
  const std::optional<ContentRange> got = ContentRange::Parse(reply);
  if (!got) return WrongRange();
  const uint64_t end = got->file_size - 1;
  if (step_ != Step::kWithOverlap) {
    const bool is_binary = step_ == Step::kAsAsked && file_start_;
    if (!is_binary && (got->range.first != 0 || got->range.last != end)) return WrongRange();
    return Cut{.skip = 0, .wanted = *got, .is_whole = true};
  }
  const ByteRange needed = WithOverlap();
  if (wanted_->first > end || got->range.first != needed.first ||
      got->range.last < std::min(needed.last, end)) {
    return WrongRange();
  }
  const ByteRange wanted = {wanted_->first, std::min(wanted_->last, end)};
  return Cut{.skip = wanted.first - needed.first,
             .wanted = {wanted, got->file_size},
             .is_whole = wanted.first == needed.first && wanted.last == got->range.last};
}

}  // namespace sandy::gateway
