// Masks bodies of any type, such as S3 objects. The type is detected from the content, never from
// the Content-Type, which the uploader chose.
#pragma once

#include <optional>

#include "lib/masking/text_masker.h"

namespace sandy::masking {

enum class Encoding { kBinary, kBytes, kUtf16Little, kUtf16Big };

// How many of a file's first bytes are used to detect its encoding.
inline constexpr size_t kFileStartBytes = 4 * kKiB;

Encoding DetectEncoding(absl::string_view file_start);

// Masks text, and passes binary and compressed data on as it is. It never fails.
class FileMasker final : public Masker {
 public:
  // `finder` must outlive this.
  FileMasker(Finder& finder, const TextOptions& options) : finder_(finder), options_(options) {}

  // For a body that starts in the middle of a file, at an even offset: supplies the file's first
  // bytes.
  void SetFileStart(absl::string_view start);

  absl::Status Add(absl::string_view piece, bool last, std::string& out) override;
  uint64_t count() const override { return text_ ? text_->count() : 0; }
  size_t held_bytes() const override { return waiting_.size() + (text_ ? text_->held_bytes() : 0); }

  bool is_binary() const { return encoding_ == Encoding::kBinary; }

 private:
  void Begin(Encoding encoding);
  std::string Narrow(absl::string_view units) const;
  absl::Status AddUtf16(absl::string_view piece, bool last, std::string& out);

  Finder& finder_;
  TextOptions options_;
  std::optional<Encoding> encoding_;
  std::optional<TextMasker> text_;
  // The first bytes, until there are enough to judge. For UTF-16, all that has not been passed on.
  std::string waiting_;
  size_t narrowed_ = 0;  // How much of that the text masker has been given.
};

}  // namespace sandy::masking
