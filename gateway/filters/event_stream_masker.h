#pragma once

#include <optional>

#include "lib/masking/file_masker.h"
#include "lib/masking/value_masker.h"

namespace sandy::gateway {

// Masks the payloads of an AWS event stream, and frames each message anew with its checksums.
class EventStreamMasker final : public masking::Masker {
 public:
  // `values` must outlive this.
  explicit EventStreamMasker(masking::ValueMasker& values) : values_(values) {}

  absl::Status Add(absl::string_view piece, bool last, std::string& out) override;
  uint64_t count() const override;
  size_t held_bytes() const override;

 private:
  absl::Status AddMessage(absl::string_view headers, absl::string_view payload, std::string& out);
  absl::Status AddData(absl::string_view payload, bool last, std::string& out);

  masking::ValueMasker& values_;
  std::string input_;
  // Some events carry consecutive chunks of a single body, split at arbitrary points.
  std::optional<masking::FileMasker> data_;
  std::string data_headers_;
  uint64_t masked_in_earlier_data_ = 0;
};

}  // namespace sandy::gateway
