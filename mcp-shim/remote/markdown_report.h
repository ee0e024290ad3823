#pragma once

#include <string>

#include "lib/base/status.h"

namespace sandy::shim {

// The Markdown in `file` as HTML, with a title and a style. Any HTML in it is left out.
absl::StatusOr<std::string> RenderMarkdownReport(int file, const std::string& title);

}  // namespace sandy::shim
