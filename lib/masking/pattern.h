#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include <absl/strings/string_view.h>

namespace re2 {
class RE2;
}

namespace sandy::masking {

// A regular expression over bytes, in RE2's syntax. It is compiled when it is first used, as most
// replies need few of them. Thread-safe.
class Pattern {
 public:
  explicit Pattern(const char* expression);
  ~Pattern();

  bool MatchesWhole(absl::string_view text) const;

  // These give the first group that took part in the match, or else all of the match.
  std::optional<absl::string_view> AtStart(absl::string_view text) const;
  std::optional<absl::string_view> Within(absl::string_view text) const;

 private:
  const re2::RE2& Compiled() const;

  const char* expression_;
  mutable std::once_flag once_;
  mutable std::unique_ptr<re2::RE2> compiled_;
};

}  // namespace sandy::masking
