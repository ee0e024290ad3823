#include "lib/base/endpoint_path.h"

#include <algorithm>
#include <array>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

namespace sandy {

bool IsEndpointWord(absl::string_view segment) {
  static constexpr auto kWords = std::to_array<absl::string_view>(
      {"", "api", "events", "http", "mcp", "message", "messages", "rpc", "server", "servers", "sse",
       "stream", "streamable", "tools"});
  const bool is_version = segment.size() >= 2 && segment.size() <= 3 && segment[0] == 'v' &&
                          std::ranges::all_of(segment.substr(1), absl::ascii_isdigit);
  return is_version || std::ranges::count(kWords, segment) > 0;
}

std::string MaskEndpointPath(absl::string_view path) {
  std::vector<absl::string_view> segments = absl::StrSplit(path, '/');
  for (absl::string_view& segment : segments) {
    if (!IsEndpointWord(segment)) segment = "[masked]";
  }
  return absl::StrJoin(segments, "/");
}

}  // namespace sandy
