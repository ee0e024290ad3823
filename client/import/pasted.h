// Judges the values in a pasted file. Neither a real secret nor a stand-in such as "<YOUR_TOKEN>"
// may be copied or shown.
#pragma once

#include <string>
#include <vector>

#include <absl/strings/string_view.h>

namespace sandy::importer {

// "${NAME}".
std::string Reference(absl::string_view name);

// The NAME of a text that is "${NAME}" and no more, and otherwise empty.
std::string ReferencedVariable(absl::string_view text);

// The NAME of each "${NAME}" in a text.
std::vector<std::string> VariablesIn(absl::string_view text);

// Whether the reader was meant to replace all or part of it. Any "${...}" counts.
bool IsStandIn(absl::string_view value);

// Whether a variable, header or option with this name is for a credential.
bool IsCredentialName(absl::string_view name);

// Whether the value of a variable or an option must not be copied.
bool IsWithheld(absl::string_view name, absl::string_view value);

// The same for a header, whose value may mix text with references.
bool IsHeaderWithheld(absl::string_view name, const std::string& value);

// The index of the first argument that holds a secret, or else the number of arguments.
size_t FindSecretArgument(const std::vector<std::string>& arguments);

bool UrlHoldsSecret(const std::string& url);

// The part of a header's value that comes before the secret: "Bearer ", "Token token=" or nothing.
std::string SchemeOf(absl::string_view value);

}  // namespace sandy::importer
