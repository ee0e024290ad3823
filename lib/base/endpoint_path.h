// The path of a remote MCP server's URL, any part of which may be its token.
#pragma once

#include <string>

#include <absl/strings/string_view.h>

namespace sandy {

// Whether it is one of the words that such paths are made of, as in "/api/v1/mcp".
bool IsEndpointWord(absl::string_view segment);

// The path with all segments masked except those words.
std::string MaskEndpointPath(absl::string_view path);

}  // namespace sandy
