// Reads the values of a JSON, CBOR or XML document one by one, without building a tree. A key that
// appears twice is visited twice, since a server could take either value.
#pragma once

#include <functional>
#include <span>
#include <string>

#include <absl/strings/string_view.h>

#include "lib/base/status.h"

namespace sandy::gateway {

inline constexpr size_t kMaxDocumentDepth = 128;

// A string, number or boolean, as text. CBOR's negative and fractional numbers come as empty text.
struct Field {
  // The key that holds it, or an empty one.
  absl::string_view name() const { return path.empty() ? absl::string_view() : path.back(); }

  // The keys that lead to it, each as FieldName gives it. Lists add nothing.
  std::span<const std::string> path;
  absl::string_view value;
  bool is_key = false;  // The value is itself a key of the map at `path`.
};

using FieldVisitor = std::function<void(const Field&)>;

// Only the letters and digits, in lower case, and at most the last 64 of them.
std::string FieldName(absl::string_view key);

// These may have visited some fields when they fail. An error quotes nothing of the document.
absl::Status ReadJson(absl::string_view text, const FieldVisitor& visit);
absl::Status ReadCbor(absl::string_view bytes, const FieldVisitor& visit);
absl::Status ReadXml(absl::string_view text, const FieldVisitor& visit);

// Takes exactly one gzip member.
absl::StatusOr<std::string> Gunzip(absl::string_view bytes, size_t max_bytes);

}  // namespace sandy::gateway
