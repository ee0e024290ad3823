#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_split.h>
#include <absl/strings/string_view.h>

namespace sandy::masking {

// The words of a string literal, which spaces separate.
class WordSet {
 public:
  explicit WordSet(const char* words) : words_(absl::StrSplit(words, ' ', absl::SkipEmpty())) {}

  bool Has(absl::string_view word) const { return words_.contains(word); }
  auto begin() const { return words_.begin(); }
  auto end() const { return words_.end(); }

 private:
  absl::flat_hash_set<absl::string_view> words_;
};

}  // namespace sandy::masking
