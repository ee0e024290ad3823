#pragma once

#include <vector>

#include "lib/masking/document_masker.h"

namespace sandy::masking {

// Masks one JSON value or a series of them, such as the events of a watch.
class JsonMasker final : public DocumentMasker {
 public:
  explicit JsonMasker(ValueMasker& values, const ValueMasker::Context& outer = {})
      : DocumentMasker(values, outer) {}

 private:
  enum class Expect : uint8_t { kValue, kValueOrEnd, kName, kNameOrEnd, kColon, kCommaOrEnd };
  enum class Step : uint8_t { kDone, kNeedsMore, kMalformed };

  absl::Status Read(absl::string_view& input, bool last) override;
  absl::string_view Decode(absl::string_view raw, std::string& storage) const override;
  std::string Encode(absl::string_view text) const override;

  Step ReadString(absl::string_view& input);
  Step ReadLiteral(absl::string_view& input, bool last);
  Step ReadPunctuation(absl::string_view& input);
  bool BeginValue();
  void EndValue() { expect_ = depth() == 0 ? Expect::kValue : Expect::kCommaOrEnd; }

  Expect expect_ = Expect::kValue;
  std::string closers_;  // For each open group, the bracket that ends it.
  size_t searched_ = 0;  // How much of an unfinished string is known to hold no end.
  std::string name_storage_;
};

}  // namespace sandy::masking
