#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/masking/bytes.h"

namespace sandy::masking {

// A fixed-size cache of results by name. Every field of a document is looked up, and most names
// recur.
template <typename Value>
class NameCache {
 public:
  template <typename Compute>
  Value Get(absl::string_view name, const Compute& compute) {
    if (name.empty() || name.size() > kMaxNameBytes) return compute(name);
    const auto [head, tail] = Ends(name);
    const size_t slot = ((head * kOdd + tail) * kOdd + name.size()) * kOdd >> (64 - kSlotBits);
    // Each name has two places, so that two frequent ones seldom push each other out.
    for (const size_t place : {slot, slot ^ 1}) {
      const Entry& entry = entries_[place];
      if (entry.head == head && entry.tail == tail && entry.name.size() == name.size() &&
          (name.size() <= 2 * sizeof head || entry.name == name)) {
        return entry.value;
      }
    }
    Value value = compute(name);
    if (!entries_[slot].name.empty()) entries_[slot ^ 1] = std::move(entries_[slot]);
    entries_[slot] = {head, tail, std::string(name), value};
    return value;
  }

 private:
  static constexpr size_t kMaxNameBytes = 256;
  static constexpr int kSlotBits = 10;
  static constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;

  struct Entry {
    uint64_t head = 0;
    uint64_t tail = 0;
    std::string name;
    Value value = {};
  };

  // The first and last bytes of a name. With its length, they identify a name of up to 16 bytes.
  static std::pair<uint64_t, uint64_t> Ends(absl::string_view name) {
    const char* const end = name.data() + name.size();
    if (name.size() >= 8) return {Load<uint64_t>(name.data()), Load<uint64_t>(end - 8)};
    if (name.size() >= 4) return {Load<uint32_t>(name.data()), Load<uint32_t>(end - 4)};
    if (name.size() >= 2) return {Load<uint16_t>(name.data()), Load<uint16_t>(end - 2)};
    return {Load<uint8_t>(name.data()), 0};
  }

  std::vector<Entry> entries_ = std::vector<Entry>(size_t{1} << kSlotBits);
};

}  // namespace sandy::masking
