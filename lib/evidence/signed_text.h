// The fixed names in a receipt, and the exact bytes that a host's key signs.
#pragma once

#include <string>

#include <absl/strings/str_cat.h>
#include <absl/strings/string_view.h>

namespace sandy::evidence {

inline constexpr const char* kPayloadType = "application/vnd.in-toto+json";
inline constexpr const char* kStatementType = "https://in-toto.io/Statement/v1";
inline constexpr const char* kRunPredicate = "urn:sandy:run:1";
inline constexpr const char* kReportPredicate = "urn:sandy:report:1";
inline constexpr const char* kRecordsSubject = "records.jsonl";

// DSSE's pre-authentication encoding. Since it includes the type, no signature can pass for one of
// another type.
inline std::string SignedText(absl::string_view type, absl::string_view payload) {
  return absl::StrCat("DSSEv1 ", type.size(), " ", type, " ", payload.size(), " ", payload);
}

// For a head of the audit log, which is "SEQ:HASH".
inline std::string SignedHead(absl::string_view head) {
  return SignedText("sandy-audit-head", head);
}

}  // namespace sandy::evidence
