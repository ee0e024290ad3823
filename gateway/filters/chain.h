#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "gateway/filters/mask_filter.h"
#include "gateway/filters/range.h"
#include "gateway/filters/secret_scanner.h"
#include "lib/base/status.h"

namespace sandy::gateway {

// The filters of one reply, in order. It also corrects or drops the length and checksum headers, so
// that they match the body that the script receives.
class FilterChain {
 public:
  // All that these point to must outlive the chain.
  struct Parts {
    const SecretScanner* scanner = nullptr;  // If the body must be scanned as it streams.
    masking::Rules* rules = nullptr;         // Null if the operator has switched masking off.
    ReplyForm form;
    std::string tag_key;
    const RangeFetch* range = nullptr;
  };

  // An error if the reply cannot be passed on at all.
  static absl::StatusOr<FilterChain> For(int status, Headers headers, bool has_body, Parts parts);

  // As Filter::Apply.
  absl::Status Apply(std::string& piece, bool last);

  // The response head for the script. Without `whole_body`, the head must be valid for any body
  // that may follow, so it omits Content-Length if masking could change that.
  Response Head(std::optional<absl::string_view> whole_body) const;

  // Whether masking may still change the body, in which case Head benefits from `whole_body`.
  bool may_edit() const { return mask_ != nullptr && !mask_->is_binary(); }
  size_t held_bytes() const;
  uint64_t masked() const { return masked_in_headers_ + (mask_ != nullptr ? mask_->count() : 0); }

 private:
  FilterChain(int status, Headers headers) : status_(status), headers_(std::move(headers)) {}

  absl::Status AddMasking(Parts parts);
  void AddTrim(const RangeFetch::Cut& cut, const std::string& parts_count);

  int status_;
  Headers headers_;
  std::vector<std::unique_ptr<Filter>> filters_;
  const MaskFilter* mask_ = nullptr;
  bool keeps_length_ = false;
  bool is_trimmed_ = false;
  uint64_t masked_in_headers_ = 0;
};

}  // namespace sandy::gateway
