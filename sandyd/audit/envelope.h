#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

#include <absl/strings/string_view.h>

namespace sandy::audit {

// A line's fixed fields, as views into it. Strings are as they are stored: escaped, without their
// quotes. Reading relies on the order in which Extend writes them, and so needs no JSON parser.
struct Envelope {
  // Returns nullopt if the line is not shaped like a record. Does not check its hash.
  static std::optional<Envelope> Read(absl::string_view line);

  // The string under `key` in `data`, or an empty one.
  absl::string_view Text(absl::string_view key) const;
  // The number under `key` in `data`, or zero.
  uint64_t Number(absl::string_view key) const;
  // The record's `outcome` or `decision`, or "refused" for a refused RPC.
  absl::string_view Outcome() const;

  uint64_t seq;
  absl::string_view at;
  absl::string_view type;
  uid_t uid;
  absl::string_view session;
  absl::string_view run;
  absl::string_view data;
  absl::string_view prev;
  absl::string_view hash;
  absl::string_view hashed;  // The part of the line that `hash` covers.
};

}  // namespace sandy::audit
