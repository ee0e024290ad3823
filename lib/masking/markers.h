#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/string_view.h>

#include "lib/masking/bytes.h"

namespace sandy::masking {

// Finds any of a few hundred short texts, in any letter case, with one table lookup for each byte.
// The costlier rules run only where this finds something, which is what makes masking fast.
class Markers {
 public:
  static constexpr size_t kMinBytes = 3;

  // `text` has at least kMinBytes.
  void Add(absl::string_view text, int id) {
    const uint32_t start = FirstFour(text);
    if (text.size() > kMinBytes) {
      may_start_[Hash(start)] = 1;
    } else {
      for (uint32_t next = 0; next <= UINT8_MAX; ++next) may_start_[Hash(start | next << 24)] = 1;
    }
    uint16_t& first = chains_[ChainOf(start)];
    entries_.push_back({std::string(text), id, first});
    first = static_cast<uint16_t>(entries_.size() - 1);
  }

  // Calls `visit(offset, id)` for each occurrence, in order, until that gives false.
  template <typename Visit>
  void ForEach(absl::string_view text, const Visit& visit) const {
    for (size_t at = NextCandidate(text, 0); at + kMinBytes <= text.size();
         at = NextCandidate(text, at + 1)) {
      const absl::string_view rest(text.data() + at, text.size() - at);
      for (uint16_t index = chains_[ChainOf(FirstFour(rest))]; index != 0;) {
        const Entry& entry = entries_[index];
        if (Occurs(entry.text, rest) && !visit(at, entry.id)) return;
        index = entry.next;
      }
    }
  }

 private:
  // Setting this bit converts a letter to lower case, and keeps most other characters distinct.
  static constexpr uint32_t kFold = 0x20;
  static constexpr size_t kChains = 4096;

  struct Entry {
    std::string text;
    int id;
    uint16_t next;  // In the same chain, or zero.
  };

  static uint32_t FirstFour(absl::string_view text) {
    if (text.size() > kMinBytes) return Load<uint32_t>(text.data());
    return Load<uint16_t>(text.data()) | uint32_t{Load<uint8_t>(text.data() + 2)} << 16;
  }
  static uint16_t Hash(uint32_t bytes) { return (bytes | kFold * 0x01010101) * 0x9E3779B1 >> 16; }
  static size_t ChainOf(uint32_t bytes) { return Hash(bytes & 0xFFFFFF) % kChains; }

  // The first offset from `at` on at which a marker may start, or the text's size.
  size_t NextCandidate(absl::string_view text, size_t at) const {
    const uint8_t* const table = may_start_.data();
    const auto may_start = [&](size_t offset) {
      return table[Hash(Load<uint32_t>(text.data() + offset))];
    };
    // One branch for every four bytes.
    while (at + 7 <= text.size() &&
           (may_start(at) | may_start(at + 1) | may_start(at + 2) | may_start(at + 3)) == 0) {
      at += 4;
    }
    for (; at + 4 <= text.size(); ++at) {
      if (may_start(at) != 0) return at;
    }
    const bool ends_in_marker =
        at + kMinBytes == text.size() && table[Hash(FirstFour({text.data() + at, kMinBytes}))] != 0;
    return ends_in_marker ? at : text.size();
  }

  static bool Occurs(absl::string_view marker, absl::string_view text) {
    const size_t last = marker.size() - 1;
    return last < text.size() && (marker[last] | kFold) == (text[last] | kFold) &&
           absl::StartsWithIgnoreCase(text, marker);
  }

  std::vector<uint8_t> may_start_ = std::vector<uint8_t>(size_t{UINT16_MAX} + 1);
  std::vector<uint16_t> chains_ = std::vector<uint16_t>(kChains);
  std::vector<Entry> entries_ = std::vector<Entry>(1);  // The first stands for none.
};

}  // namespace sandy::masking
