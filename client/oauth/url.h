// URLs and forms, as OAuth passes them around.
#pragma once

#include <map>
#include <string>

#include "lib/base/status.h"
#include "policy/endpoint.h"

namespace sandy::oauth {

// An http or https URL in ASCII, with no user name. Any fragment is dropped.
struct Url {
  static absl::StatusOr<Url> Parse(absl::string_view text);

  // "https://host", with the port unless it is the default. Unlike a path, it is safe to show.
  std::string Origin() const;
  // Rebuilt from the parts, so that a request goes to exactly what was checked.
  std::string Text() const;

  policy::Endpoint at;
  std::string path;   // Empty, or starts with "/".
  std::string query;  // Without the "?".
};

using Form = std::map<std::string, std::string>;

std::string FormEscape(const std::string& text);

// Leaves out each field whose value is empty.
std::string EncodeForm(const Form& form);

// Empty if a field is repeated, since nobody could say which value counts.
Form DecodeForm(absl::string_view text);

// Empty if there is no such field.
std::string FieldOf(const Form& form, const std::string& name);

}  // namespace sandy::oauth
