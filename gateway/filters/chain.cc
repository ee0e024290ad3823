#include "gateway/filters/chain.h"

#include <zlib.h>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "gateway/filters/secret_scan_filter.h"
#include "gateway/filters/trim_filter.h"

namespace sandy::gateway {
namespace {

using Body = ReplyForm::Body;

constexpr int kPartial = 206;
constexpr absl::string_view kDynamoChecksum = "x-amz-crc32";

// The ETag stays, as clients send it back to fetch further ranges of the same version.
bool IsChecksum(absl::string_view header) {
  return absl::StartsWith(header, "x-amz-checksum") || absl::EndsWith(header, "digest") ||
         header == "content-md5" || header == "x-goog-hash" || header == kDynamoChecksum;
}

absl::Status Withheld(absl::string_view why) {
  return absl::UnavailableError(absl::StrCat(
      "its reply is withheld, as it ", why,
      " and so cannot be searched for secrets; an operator can switch masking off for this action "
      "with masking { unmasked_actions: ... }"));
}

// Adjusts the form expected from the request, using the reply's status and headers.
ReplyForm Corrected(ReplyForm form, int status, const Headers& headers) {
  // An error may come from any proxy on the way, and may quote the request.
  if (status >= 300) return {.body = Body::kAnything, .is_aws = form.is_aws};
  if (form.body == Body::kStoredFile || form.body == Body::kNoSecrets) return form;
  if (form.is_aws && MediaType(headers) == "application/vnd.amazon.eventstream") {
    form.body = Body::kEventStream;
  } else if (status == kPartial ||
             (form.body == Body::kAnything && headers.Get("accept-ranges") == "bytes")) {
    form.body = Body::kStoredFile;
  }
  return form;
}

}  // namespace

absl::StatusOr<FilterChain> FilterChain::For(int status, Headers headers, bool has_body,
                                             Parts parts) {
  FilterChain chain(status, std::move(headers));
  if (parts.scanner != nullptr) {
    chain.filters_.push_back(std::make_unique<SecretScanFilter>(*parts.scanner));
  }
  if (parts.rules == nullptr) return chain;
  chain.masked_in_headers_ = MaskHeaders(*parts.rules, parts.form, chain.headers_);
  if (has_body) RETURN_IF_ERROR(chain.AddMasking(std::move(parts)));
  return chain;
}

absl::Status FilterChain::AddMasking(Parts parts) {
  MaskFilter::Settings settings = {.form = Corrected(parts.form, status_, headers_),
                                   .media_type = MediaType(headers_),
                                   .tag_key = std::move(parts.tag_key)};
  if (settings.form.body == Body::kNoSecrets) return absl::OkStatus();
  // S3 only repeats the Content-Encoding with which an object was stored.
  const bool is_s3_object = parts.form.body == Body::kStoredFile && status_ < 300;
  if (IsEncoded(headers_) && !is_s3_object) return Withheld("is compressed against Sandy's wish");
  keeps_length_ = settings.text.keep_length = settings.form.body == Body::kStoredFile;

  std::optional<RangeFetch::Cut> cut;
  if (status_ == kPartial) {
    if (parts.range == nullptr) return Withheld("is only a part of a body");
    ASSIGN_OR_RETURN(cut, parts.range->CutOf(headers_));
    settings.file_start = parts.range->file_start();
    settings.text.count_from = cut->skip;
    settings.text.count_to = cut->skip + (cut->wanted.range.last + 1 - cut->wanted.range.first);
  }
  auto mask = std::make_unique<MaskFilter>(*parts.rules, std::move(settings));
  mask_ = mask.get();
  filters_.push_back(std::move(mask));
  if (cut && !cut->is_whole) AddTrim(*cut, parts.range->parts_count());
  return absl::OkStatus();
}

void FilterChain::AddTrim(const RangeFetch::Cut& cut, const std::string& parts_count) {
  const auto& [range, file_size] = cut.wanted;
  const uint64_t size = range.last - range.first + 1;
  filters_.push_back(std::make_unique<TrimFilter>(cut.skip, size));
  is_trimmed_ = true;
  headers_.Set("content-range",
               absl::StrCat("bytes ", range.first, "-", range.last, "/", file_size));
  if (!parts_count.empty()) headers_.Set("x-amz-mp-parts-count", parts_count);
  headers_.Set("content-length", absl::StrCat(size));
}

absl::Status FilterChain::Apply(std::string& piece, bool last) {
  for (const std::unique_ptr<Filter>& filter : filters_)
    RETURN_IF_ERROR(filter->Apply(piece, last));
  return absl::OkStatus();
}

Response FilterChain::Head(std::optional<absl::string_view> whole_body) const {
  const bool is_edited = whole_body ? mask_ != nullptr && mask_->count() > 0 : may_edit();
  if (!is_edited && !is_trimmed_) return {.status = status_, .headers = headers_};
  Response head = {.status = status_};
  for (const auto& [name, value] : headers_) {
    if (!IsChecksum(name)) head.headers.Add(name, value);
  }
  if (whole_body) {
    head.headers.Set("content-length", absl::StrCat(whole_body->size()));
    if (headers_.Has(kDynamoChecksum)) {
      const auto* const bytes = reinterpret_cast<const Bytef*>(whole_body->data());
      head.headers.Add(kDynamoChecksum, absl::StrCat(crc32_z(0, bytes, whole_body->size())));
    }
  } else if (!keeps_length_) {
    head.headers.Remove("content-length");
  }
  return head;
}

size_t FilterChain::held_bytes() const {
  size_t held = 0;
  for (const std::unique_ptr<Filter>& filter : filters_) held += filter->held_bytes();
  return held;
}

}  // namespace sandy::gateway
