// The bytes to import: from a URL, a file, or stdin for "-".
#pragma once

#include <string>

#include "lib/base/status.h"

namespace sandy::importer {

struct Source {
  std::string name;       // The URL, the file's absolute path, or "stdin".
  std::string final_url;  // Where redirects led, if there were any.
  std::string bytes;
};

bool IsUrl(absl::string_view source);

// At most 1 MiB. A URL has 30 s and three redirects, none of them from https to http. Every failure
// is INVALID_ARGUMENT.
absl::StatusOr<Source> ReadSource(const std::string& source);

}  // namespace sandy::importer
