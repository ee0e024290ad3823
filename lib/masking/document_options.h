#pragma once

#include <span>
#include <string>

#include "lib/masking/names.h"

namespace sandy::masking {

// What a service's schema says of a field, where its name would mislead.
struct FieldRule {
  absl::string_view parent;  // The field that holds it. Empty stands for any, here and in `name`.
  absl::string_view name;
  NameKind kind = NameKind::kUnknown;  // Unless it is kUnknown, this replaces the name's own.
  bool is_base64 = false;              // Clients decode it, so a mask must be in base64 too.
  bool is_config = false;
};

struct DocumentOptions {
  std::span<const FieldRule> fields;
  // For AWS's API replies: a field at this depth or less is treated as a page token if its name
  // looks like one.
  size_t page_token_depth = 0;
  // If not empty, masks in configuration fields have tags under this key. See TaggedMask.
  std::string tag_key;

  bool is_aws() const { return page_token_depth > 0; }
};

}  // namespace sandy::masking
