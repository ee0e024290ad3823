#pragma once

#include <vector>

#include <absl/status/statusor.h>

#include "lib/masking/document_masker.h"

namespace sandy::masking {

// Masks the text strings of CBOR (RFC 8949), whose maps have text keys as those of AWS do. Byte
// strings are binary, and stay as they are.
class CborMasker final : public DocumentMasker {
 public:
  explicit CborMasker(ValueMasker& values) : DocumentMasker(values, {}) {}

 private:
  struct Container {
    bool is_map;
    bool is_counted;  // If not, a break ends it.
    uint64_t left;    // Items, or for a map pairs.
    bool has_name = false;
  };

  absl::Status Read(absl::string_view& input, bool last) override;
  absl::string_view Decode(absl::string_view raw, std::string& storage) const override;
  std::string Encode(absl::string_view text) const override;

  // Returns the number of bytes consumed, or zero if it needs more input.
  absl::StatusOr<size_t> ReadItem(absl::string_view input);
  void EndItem();

  std::vector<Container> containers_;
  std::string name_storage_;
};

}  // namespace sandy::masking
