// JSON that a person wrote or saved, and a reader that checks its shape.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "client/common/json.h"
#include "lib/base/limits.h"
#include "lib/base/status.h"

namespace sandy::config {

using client::Json;

inline constexpr size_t kMaxDocumentBytes = 1 * kMiB;
inline constexpr size_t kMaxDocumentDepth = 64;
inline constexpr size_t kMaxObjectMembers = 2000;

// Strict JSON in UTF-8, after any byte order mark. A repeated key is refused. Every failure is
// INVALID_ARGUMENT, and one in the text starts "line L, column C: ".
absl::StatusOr<Json> ParseDocument(absl::string_view text, size_t max_bytes = kMaxDocumentBytes);

// The same, with errors that name `path`. A missing file is NOT_FOUND.
absl::StatusOr<Json> ReadDocument(const std::string& path, size_t max_bytes = kMaxDocumentBytes);

// A value at some path in a document. It may be absent, and null counts as absent. Reading it as
// the wrong type records an error and returns an empty value, so a caller reads all that it wants
// and then checks status() once. All fields of a document share the first error. The document must
// outlive them.
//
//   const Field root(document);
//   root.Keys({"goal", "gather"});
//   goal = root["goal"].Required().Text();
//   for (const Field& task : root["gather"].Items(100)) ...
//   RETURN_IF_ERROR(root.status());  // gather[2].id: must be a string, not a number
class Field {
 public:
  using Names = std::initializer_list<absl::string_view>;

  explicit Field(const Json& document);
  explicit Field(Json&&) = delete;

  // OK, or INVALID_ARGUMENT with "<path>: <problem>".
  absl::Status status() const { return *fault_; }
  void Fail(absl::string_view problem) const;

  bool present() const { return value_ != nullptr; }
  const Json* json() const { return value_; }        // Null if absent.
  const std::string& path() const { return path_; }  // Such as "servers[0].env.HOME".
  const std::string& key() const { return key_; }    // Of a member.
  Field Required() const;

  // Objects. An absent one has no members.
  Field operator[](absl::string_view key) const;
  std::vector<Field> Members() const;
  void Keys(Names known) const;  // Any other key is a fault.

  // Arrays. An absent one has no items, and a null item is a fault.
  std::vector<Field> Items(size_t max_items) const;
  std::vector<std::string> Texts(size_t max_items) const;

  // Each returns `fallback` if the field is absent. Text refuses an empty string or a NUL.
  std::string Text(absl::string_view fallback = "") const;
  std::string TextOrEmpty() const;
  std::string OneOf(Names choices, absl::string_view fallback = "") const;
  bool Flag(bool fallback) const;
  uint32_t Number(uint32_t min, uint32_t max, uint32_t fallback) const;

 private:
  Field Child(const Json* value, std::string path, absl::string_view key) const;
  bool Expect(bool matches, absl::string_view wanted) const;

  const Json* value_;
  std::string path_;
  std::string key_;
  std::shared_ptr<absl::Status> fault_;
};

}  // namespace sandy::config
