// Why a body has only its digest, in the words of the `notKept` field of audit records.
#pragma once

#include <absl/status/status.h>

namespace sandy::evidence {

inline constexpr const char* kSwitchedOff = "off";  // The grant has keep_bodies: false.
inline constexpr const char* kNoSession = "no-session";
inline constexpr const char* kOverQuota = "quota";  // The grant's limits.evidence_mb.
inline constexpr const char* kDiskFull = "disk";  // Or it could not be written for another reason.
inline constexpr const char* kTooLarge = "size";  // The body, or all of the run's together.
inline constexpr const char* kUnmasked =
    "unmasked";  // It may hold a secret: see `unmasked_actions`.

// The word for the result of BodyWriter::Add. Empty if the body was written.
inline const char* WhyNotWritten(const absl::Status& added) {
  if (added.ok()) return "";
  return absl::IsOutOfRange(added) ? kTooLarge : kDiskFull;
}

}  // namespace sandy::evidence
