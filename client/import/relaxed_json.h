// JSON as editors save it, and as people copy it out of a README.
#pragma once

#include <string>

#include <absl/strings/string_view.h>

#include "client/common/json.h"
#include "lib/base/status.h"

namespace sandy::importer {

// Like config::ParseDocument, but it also takes UTF-16, comments, trailing commas, no-break spaces,
// Markdown fences, and members with no braces around them. An error gives the text's own line.
absl::StatusOr<client::Json> ParseRelaxedJson(absl::string_view bytes);

}  // namespace sandy::importer
