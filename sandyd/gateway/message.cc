#include "sandyd/gateway/message.h"

#include <algorithm>

#include <absl/strings/ascii.h>

namespace sandy::gateway {

bool Headers::Has(absl::string_view name) const {
  return std::ranges::any_of(fields_, [&](const Header& field) { return field.name == name; });
}

absl::string_view Headers::Get(absl::string_view name) const {
  for (const Header& field : fields_) {
    if (field.name == name) return field.value;
  }
  return {};
}

void Headers::Add(absl::string_view name, absl::string_view value) {
  fields_.push_back({absl::AsciiStrToLower(name), std::string(value)});
}

void Headers::Set(absl::string_view name, absl::string_view value) {
  Remove(name);
  Add(name, value);
}

void Headers::Remove(absl::string_view name) {
  std::erase_if(fields_, [&](const Header& field) { return field.name == name; });
}

std::string MediaType(const Headers& headers) {
  const absl::string_view value = headers.Get("content-type");
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(value.substr(0, value.find(';'))));
}

}  // namespace sandy::gateway
