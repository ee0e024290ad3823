#include "policy/unsafe_gets.h"

#include <algorithm>
#include <array>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

namespace sandy::policy {
namespace {

constexpr auto kWritingPaths = std::to_array<absl::string_view>({
    // Loki, Mimir and Cortex. The first two also cover /ingester/flush and /ingester/shutdown.
    "/flush",
    "/shutdown",
    "/ingester/flush_shutdown",
    "/ingester/mode",
    "/ingester/renewtokens",
    // VictoriaMetrics, whose handlers take any method.
    "/admin/tsdb/delete_series",
    "/admin/tsdb/clean_tombstones",
    "/admin/tsdb/snapshot",
    "/admin/status/metric_names_stats/reset",
    "/snapshot/create",
    "/snapshot/delete",
    "/snapshot/delete_all",
    "/internal/force_flush",
    "/internal/force_merge",
    "/internal/log_new_series",
    "/internal/resetrollupresultcache",
    "/tags/delseries",
    "/tags/tagseries",
    "/tags/tagmultiseries",
    "/-/reload",
    // Exporters and sidecars.
    "/-/quit",
    "/quitquitquit",
});

// Mimir, Cortex and Loki serve these without regard to the caller's tenant.
constexpr auto kAllTenants = std::to_array<absl::string_view>(
    {"/multitenant_alertmanager/configs", "/ruler/rule_groups", "/runtime_config"});

// Decodes repeatedly, as a chain of proxies would, so that "%252F" becomes "/".
std::string FullyDecoded(absl::string_view text) {
  std::string plain;
  for (const char c : text) {
    plain += c;
    while (plain.size() >= 3 && plain[plain.size() - 3] == '%' &&
           absl::ascii_isxdigit(plain[plain.size() - 2]) && absl::ascii_isxdigit(plain.back())) {
      const size_t escape = plain.size() - 3;
      plain.replace(escape, 3, absl::HexStringToBytes(plain.substr(escape + 1)));
    }
  }
  return plain;
}

// The path as the most lenient server would read it: in any letter case, and without a final slash,
// blank space or a segment's ";parameters".
std::string Simplified(absl::string_view path) {
  std::string simple;
  for (const absl::string_view segment : absl::StrSplit(path, '/')) {
    const absl::string_view stem = absl::StripAsciiWhitespace(segment.substr(0, segment.find(';')));
    if (!stem.empty()) absl::StrAppend(&simple, "/", absl::AsciiStrToLower(stem));
  }
  return simple;
}

}  // namespace

absl::string_view HarmOfGet(absl::string_view path) {
  const std::string decoded = FullyDecoded(path);
  // A proxy that decodes a "?" or "#" may pass it on as the end of the path.
  const std::array readings = {Simplified(decoded),
                               Simplified(decoded.substr(0, decoded.find_first_of("?#")))};
  const auto is_read_as = [&readings](absl::string_view ending) {
    return absl::EndsWith(readings[0], ending) || absl::EndsWith(readings[1], ending);
  };
  if (std::ranges::any_of(kWritingPaths, is_read_as)) return "changes the server";
  if (std::ranges::any_of(kAllTenants, is_read_as)) return "shows every tenant's configuration";
  return "";
}

}  // namespace sandy::policy
