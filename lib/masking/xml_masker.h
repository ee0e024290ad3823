#pragma once

#include <absl/status/statusor.h>

#include "lib/masking/document_masker.h"

namespace sandy::masking {

// Masks XML as AWS writes it: each element holds either text or other elements, and attributes hold
// only namespaces and types. It takes no document type, and so no entities but the predefined.
class XmlMasker final : public DocumentMasker {
 public:
  explicit XmlMasker(ValueMasker& values) : DocumentMasker(values, {}) {}

 private:
  absl::Status Read(absl::string_view& input, bool last) override;
  absl::string_view Decode(absl::string_view raw, std::string& storage) const override;
  std::string Encode(absl::string_view text) const override;

  // These return the number of bytes consumed, or zero if they need more input.
  absl::StatusOr<size_t> ReadMarkup(absl::string_view input);
  absl::StatusOr<size_t> ReadElement(absl::string_view input, size_t tag_size);
  size_t EndOfText(absl::string_view text);

  size_t searched_ = 0;  // How much of an unfinished text is known to hold no tag.
};

}  // namespace sandy::masking
