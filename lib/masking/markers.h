#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/string_view.h>

namespace sandy::masking {

// Finds any of a few hundred short texts, in any letter case, with one table lookup for each byte.
// The costlier rules run only where this finds something, which is what makes masking fast.
class Markers {
 public:
  static constexpr size_t kMinBytes = 3;

  // `text` has at least kMinBytes.
  void Add(absl::string_view text, int id) {
    uint16_t& first = slots_[Slot(text.data())];
    entries_.push_back({std::string(text), id, first});
    first = static_cast<uint16_t>(entries_.size() - 1);
  }

  // Calls `visit(offset, id)` for each occurrence, in order, until that gives false.
  template <typename Visit>
  void ForEach(absl::string_view text, const Visit& visit) const {
    for (size_t at = 0; at + kMinBytes <= text.size(); ++at) {
      for (uint16_t index = slots_[Slot(text.data() + at)]; index != 0;) {
        const Entry& entry = entries_[index];
        if (Occurs(entry.text, text.substr(at)) && !visit(at, entry.id)) return;
        index = entry.next;
      }
    }
  }

 private:
  static constexpr int kSlotBits = 14;
  static constexpr uint32_t kFold = 0x20;  // Makes a letter small, and keeps most others apart.

  struct Entry {
    std::string text;
    int id;
    uint16_t next;  // In the same slot, or zero.
  };

  static uint32_t Slot(const char* bytes) {
    uint16_t pair = 0;
    std::memcpy(&pair, bytes, sizeof pair);
    const uint32_t three = pair | static_cast<uint32_t>(static_cast<uint8_t>(bytes[2])) << 16;
    return (three | kFold * 0x010101) * 0x9E3779B1 >> (32 - kSlotBits);
  }

  static bool Occurs(absl::string_view marker, absl::string_view text) {
    const size_t last = marker.size() - 1;
    return last < text.size() && (marker[last] | kFold) == (text[last] | kFold) &&
           absl::StartsWithIgnoreCase(text, marker);
  }

  std::array<uint16_t, 1 << kSlotBits> slots_ = {};
  std::vector<Entry> entries_ = std::vector<Entry>(1);  // The first stands for none.
};

}  // namespace sandy::masking
