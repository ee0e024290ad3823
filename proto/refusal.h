// How sandyd turns a connection away without reading from it. It writes one line and closes:
//
//   REFUSED 7 no grant in Sandy's policy names you; ask an operator to ...
//
// The number is a gRPC status code. An admitted connection starts with the server's HTTP/2 SETTINGS
// frame instead, whose first byte is zero, so a client can tell the two apart before it sends.
#pragma once

#include <optional>
#include <string>

#include <absl/status/status.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "lib/base/text.h"

namespace sandy {

// Small enough that a new socket takes the line in one write, and delivers it in one piece.
inline constexpr size_t kMaxRefusalBytes = 2048;

inline std::string RefusalPrefix(absl::StatusCode code) {
  return absl::StrCat("REFUSED ", static_cast<int>(code), " ");
}

// `refusal` is PERMISSION_DENIED or RESOURCE_EXHAUSTED.
inline std::string FormatRefusal(const absl::Status& refusal) {
  const std::string line = absl::StrCat(RefusalPrefix(refusal.code()), refusal.message());
  return absl::StrCat(Utf8Prefix(line, kMaxRefusalBytes - 1), "\n");
}

// Returns nullopt if a connection's first bytes are not a refusal.
inline std::optional<absl::Status> ParseRefusal(absl::string_view first_bytes) {
  for (const absl::StatusCode code :
       {absl::StatusCode::kPermissionDenied, absl::StatusCode::kResourceExhausted}) {
    if (absl::ConsumePrefix(&first_bytes, RefusalPrefix(code))) {
      return absl::Status(code, absl::StripSuffix(first_bytes, "\n"));
    }
  }
  return std::nullopt;
}

}  // namespace sandy
