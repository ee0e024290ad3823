#pragma once

#include "lib/masking/finder.h"
#include "lib/masking/name_cache.h"

namespace sandy::masking {

// What the name of a field in JSON, XML or CBOR says about it.
struct alignas(8) Field {  // So that it is copied as one word.
  enum class Role : uint8_t {
    kNone,
    // The fields of a pair such as {"name": "DB_PASSWORD", "type": "PLAINTEXT", "value": "..."}.
    kName,
    kType,
    kValue,
    kCommand,  // A list of a command's words.
    // A Kubernetes Table's list of columns, and the values of one row.
    kColumns,
    kCells,
  };

  NameKind kind = NameKind::kUnknown;
  Role role = Role::kNone;
  bool is_config = false;          // It holds what people configure, such as an environment.
  bool is_page_token = false;      // Wherever it stands.
  bool may_be_page_token = false;  // If it is at the top of a reply from AWS.
  bool holds_marker = false;       // The name itself may be a secret, as the key of a map can be.
};

// All the rules, with an operator's names. It remembers the names that it has seen, so keep one for
// many bodies. Not thread-safe.
class Rules {
 public:
  explicit Rules(Finder finder = Finder()) : finder_(std::move(finder)) {}

  Finder& finder() { return finder_; }
  Field FieldNamed(absl::string_view name) {
    return fields_.Get(name, [this](absl::string_view fresh) { return Describe(fresh); });
  }

 private:
  Field Describe(absl::string_view name);

  Finder finder_;
  NameCache<Field> fields_;
};

}  // namespace sandy::masking
