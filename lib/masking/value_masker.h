#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "lib/masking/document_options.h"
#include "lib/masking/private_keys.h"
#include "lib/masking/rules.h"

namespace sandy::masking {

// Masks the single values of one document, and of the documents and packed texts inside them.
class ValueMasker {
 public:
  // What is known of a value from the fields around it.
  struct Context {
    NameKind kind = NameKind::kPlain;
    bool is_config = false;
    bool is_base64 = false;
    absl::string_view command;  // The words before it, if it is a command's argument.
  };

  // `rules` must outlive this.
  ValueMasker(Rules& rules, DocumentOptions options)
      : rules_(rules), options_(std::move(options)) {}

  // A quick test of whether Mask could change a value. `raw` is the value before unescaping.
  bool MayHoldSecret(absl::string_view raw, const Context& context) const;

  // Nothing if the value stays as it is.
  std::optional<std::string> Mask(absl::string_view value, const Context& context);

  Rules& rules() { return rules_; }
  const DocumentOptions& options() const { return options_; }
  bool is_nested() const { return depth_ > 0; }
  uint64_t count() const { return count_; }

 private:
  std::optional<std::string> MaskInside(absl::string_view value, const Context& context);
  std::optional<std::string> MaskJson(absl::string_view value, const Context& context);
  std::optional<std::string> MaskPacked(absl::string_view value, const Context& context);
  std::optional<std::string> MaskText(absl::string_view value, const Context& context);
  std::string Replace(Findings findings, size_t from, const Context& context);
  std::string MaskOf(absl::string_view secret, const Context& context);

  Rules& rules_;
  const DocumentOptions options_;
  SplitKeyFinder split_key_;
  int depth_ = 0;
  size_t inflatable_bytes_ = 0;  // What is left for the outermost value.
  uint64_t count_ = 0;
};

struct Masked {
  std::string text;
  uint64_t count;
};

// Masks a text that is all in memory. If it is JSON, it stays JSON.
Masked MaskWholeText(absl::string_view text, Rules& rules);

}  // namespace sandy::masking
