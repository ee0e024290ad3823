// Searches for the hot paths. Most texts there are a few bytes long, and a call into a library
// costs more than the search.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include <absl/strings/string_view.h>

namespace sandy::masking {

class ByteSet {
 public:
  // With `alphanumeric`, it has all ASCII letters and digits too.
  consteval ByteSet(const char* members, bool alphanumeric) {
    for (; *members != '\0'; ++members) has_[static_cast<uint8_t>(*members)] = true;
    for (int i = 0; alphanumeric && i < 26; ++i)
      has_['a' + i] = has_['A' + i] = has_['0' + i % 10] = true;
  }

  bool Has(char c) const { return has_[static_cast<uint8_t>(c)]; }

  // How many bytes at the start of `text` are members.
  size_t Span(absl::string_view text) const {
    size_t size = 0;
    while (size < text.size() && Has(text.data()[size])) ++size;
    return size;
  }

 private:
  std::array<bool, 256> has_ = {};
};

template <typename Word>
Word Load(const char* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// The offset of the first `a` or `b` from `from` on, or the text's size.
inline size_t FindEither(absl::string_view text, size_t from, char a, char b) {
  static_assert(std::endian::native == std::endian::little);
  constexpr uint64_t kOnes = 0x0101010101010101;
  // The lowest bit that this sets is the top bit of the first byte that is `c`.
  const auto matches = [](uint64_t word, char c) {
    word ^= kOnes * static_cast<uint8_t>(c);
    return (word - kOnes) & ~word & kOnes << 7;
  };
  for (; from + sizeof(uint64_t) <= text.size(); from += sizeof(uint64_t)) {
    const auto word = Load<uint64_t>(text.data() + from);
    const uint64_t found = matches(word, a) | matches(word, b);
    if (found != 0) return from + std::countr_zero(found) / 8;
  }
  while (from < text.size() && text.data()[from] != a && text.data()[from] != b) ++from;
  return std::min(from, text.size());
}

inline bool HasEither(absl::string_view text, char a, char b) {
  return FindEither(text, 0, a, b) < text.size();
}

}  // namespace sandy::masking
