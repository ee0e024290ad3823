#pragma once

#include <cstdint>
#include <limits>

#include "lib/masking/columns.h"
#include "lib/masking/finder.h"
#include "lib/masking/masker.h"

namespace sandy::masking {

struct TextOptions {
  // Each mask is as long as its secret, so that the text keeps its length and its offsets.
  bool keep_length = false;
  // Keeps lengths from the first NUL byte on, since data with a NUL may be an archive.
  bool keep_length_after_nul = false;
  // Only secrets that reach into these offsets are counted.
  uint64_t count_from = 0;
  uint64_t count_to = std::numeric_limits<uint64_t>::max();
};

// Masks text of any format. It passes on each line once that is complete, unless the line may
// belong to a secret on the next, so a live log is not delayed. If only shapes are sought, it
// passes on each word. It never fails.
class TextMasker final : public Masker {
 public:
  // `finder` must outlive this.
  explicit TextMasker(Finder& finder, const TextOptions& options = {})
      : finder_(finder), options_(options) {}

  // For text that starts in the middle of a file: supplies the file's first bytes.
  void SetFileStart(absl::string_view start);

  absl::Status Add(absl::string_view piece, bool last, std::string& out) override;
  uint64_t count() const override { return count_; }
  size_t held_bytes() const override { return text_.size(); }

 private:
  size_t EndOfSettledLines(const Findings& findings) const;
  size_t EndOfWords() const;
  void PassOn(Findings findings, size_t end, std::string& out);

  Finder& finder_;
  const TextOptions options_;
  ColumnFinder columns_;
  std::string text_;      // Some of what has been passed on, for context, and all that has not.
  size_t passed_ = 0;     // The size of the first part.
  size_t lines_end_ = 0;  // Where its last complete line ends.
  uint64_t dropped_ = 0;  // How much came before it.
  uint64_t keep_length_from_ = options_.keep_length ? 0 : std::numeric_limits<uint64_t>::max();
  uint64_t count_ = 0;
};

}  // namespace sandy::masking
