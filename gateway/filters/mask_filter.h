#pragma once

#include <array>
#include <memory>
#include <optional>

#include "gateway/filters/filter.h"
#include "gateway/filters/reply_form.h"
#include "lib/masking/document_masker.h"
#include "lib/masking/file_masker.h"

namespace sandy::gateway {

// Masks the secrets in one reply. The request determines the possible formats of the body, and the
// body's first byte selects one of them.
class MaskFilter final : public Filter {
 public:
  struct Settings {
    ReplyForm form;
    std::string media_type;
    std::string tag_key;
    masking::TextOptions text;
    std::optional<std::string> file_start;  // If the body starts in the middle of a file.
  };

  // `rules` must outlive this.
  MaskFilter(masking::Rules& rules, Settings settings);

  absl::Status Apply(std::string& piece, bool last) override;
  size_t held_bytes() const override { return masker_ ? masker_->held_bytes() : 0; }

  uint64_t count() const { return masked_earlier_ + (masker_ ? masker_->count() : 0); }

  // Whether the body is known to go on exactly as it came.
  bool is_binary() const { return file_ != nullptr && file_->is_binary(); }

 private:
  void Choose(char first);
  void UseDocument(std::unique_ptr<masking::DocumentMasker> document);
  void UseFile();

  masking::Rules& rules_;
  const Settings settings_;
  std::array<masking::FieldRule, 2> label_fields_;
  std::optional<masking::ValueMasker> values_;
  std::unique_ptr<masking::Masker> masker_;
  // If not null, these point to `masker_`.
  masking::DocumentMasker* document_ = nullptr;
  masking::FileMasker* file_ = nullptr;
  uint64_t masked_earlier_ = 0;
  std::string output_;
};

// Masks the values of a reply's headers, and gives how many secrets they held.
uint64_t MaskHeaders(masking::Rules& rules, const ReplyForm& form, Headers& headers);

}  // namespace sandy::gateway
