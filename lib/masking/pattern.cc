#include "lib/masking/pattern.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace sandy::masking {
namespace {

constexpr int kMaxGroups = 3;

std::optional<absl::string_view> Match(const RE2& pattern, absl::string_view text,
                                       RE2::Anchor anchor) {
  const re2::StringPiece input(text.data(), text.size());
  // Most attempts fail, and RE2 finds that out faster when it is asked for no group.
  if (!pattern.Match(input, 0, input.size(), anchor, nullptr, 0)) return std::nullopt;
  std::array<re2::StringPiece, kMaxGroups + 1> parts;
  pattern.Match(input, 0, input.size(), anchor, parts.data(),
                pattern.NumberOfCapturingGroups() + 1);
  const auto group = std::find_if(parts.begin() + 1, parts.end(),
                                  [](auto part) { return part.data() != nullptr; });
  const re2::StringPiece found = group == parts.end() ? parts[0] : *group;
  return absl::string_view(found.data(), found.size());
}

}  // namespace

Pattern::Pattern(const char* expression) : expression_(expression) {}
Pattern::~Pattern() = default;

const RE2& Pattern::Compiled() const {
  std::call_once(once_, [this] {
    compiled_ = std::make_unique<RE2>(expression_, RE2::Latin1);
    // Abort, because an invalid pattern would match nothing and silently let secrets through.
    if (!compiled_->ok() || compiled_->NumberOfCapturingGroups() > kMaxGroups) std::abort();
  });
  return *compiled_;
}

bool Pattern::MatchesWhole(absl::string_view text) const {
  return RE2::FullMatch(re2::StringPiece(text.data(), text.size()), Compiled());
}

std::optional<absl::string_view> Pattern::AtStart(absl::string_view text) const {
  return Match(Compiled(), text, RE2::ANCHOR_START);
}

std::optional<absl::string_view> Pattern::Within(absl::string_view text) const {
  return Match(Compiled(), text, RE2::UNANCHORED);
}

}  // namespace sandy::masking
