// Checks a model's arguments against a schema that a stranger wrote.
#pragma once

#include <string>
#include <vector>

#include "client/common/json.h"

namespace sandy::ask {

// The ways in which `value` breaks `schema`, in printable words for the model. Time and memory are
// bounded whatever the schema says, and nothing is fetched. What cannot be checked on those terms
// passes: this only helps the model, and the server has the last word on its arguments.
std::vector<std::string> Violations(const client::Json& schema, const client::Json& value);

}  // namespace sandy::ask
