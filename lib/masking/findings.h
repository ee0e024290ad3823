#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

#include "lib/base/limits.h"

namespace sandy::masking {

// No rule for text looks further back than kContextBytes, or masks more than kMaxSecretBytes. So a
// piece of a text is masked just as the whole is, given kOverlapBytes more on each side.
inline constexpr size_t kContextBytes = 1 * kKiB;
inline constexpr size_t kMaxSecretBytes = 15 * kKiB;
inline constexpr size_t kOverlapBytes = kContextBytes + kMaxSecretBytes;

// Where the secrets are in one text.
class Findings {
 public:
  struct Secret {
    size_t begin;
    size_t end;
    bool needs_quotes;  // It is a number in JSON, where a mask must be a string.
  };

  explicit Findings(absl::string_view text) : text_(text), unfinished_(text.size()) {}

  absl::string_view text() const { return text_; }
  size_t OffsetOf(absl::string_view part) const { return part.data() - text_.data(); }

  // `secret` is a part of the text.
  void Add(absl::string_view secret, bool needs_quotes = false) {
    if (secret.empty()) return;
    secrets_.push_back({OffsetOf(secret), OffsetOf(secret) + secret.size(), needs_quotes});
  }

  // What starts at `offset` cannot be judged until more lines follow.
  void MarkUnfinished(size_t offset) { unfinished_ = std::min(unfinished_, offset); }
  size_t unfinished() const { return unfinished_; }

  template <typename Predicate>
  void RemoveIf(const Predicate& predicate) {
    std::erase_if(secrets_, predicate);
  }

  bool empty() const { return secrets_.empty(); }

  // In order, with those that overlap joined.
  std::vector<Secret> Sorted() && {
    std::ranges::sort(secrets_, {}, &Secret::begin);
    std::vector<Secret> joined;
    for (const Secret& secret : secrets_) {
      if (joined.empty() || secret.begin >= joined.back().end) {
        joined.push_back(secret);
      } else {
        joined.back().end = std::max(joined.back().end, secret.end);
      }
    }
    return joined;
  }

 private:
  absl::string_view text_;
  size_t unfinished_;
  std::vector<Secret> secrets_;
};

}  // namespace sandy::masking
