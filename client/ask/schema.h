// Checks a model's arguments against an untrusted JSON schema.
#pragma once

#include <string>
#include <vector>

#include "client/common/json.h"

namespace sandy::ask {

// The ways in which `value` violates `schema`, as printable messages for the model. Time and memory
// are bounded whatever the schema says, and nothing is fetched. Anything that cannot be checked
// within those bounds passes: this only helps the model, and the server still validates its
// arguments.
std::vector<std::string> Violations(const client::Json& schema, const client::Json& value);

}  // namespace sandy::ask
