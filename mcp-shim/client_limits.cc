#include "mcp-shim/client_limits.h"

#include <absl/strings/match.h>

namespace sandy::shim {
namespace {

// Gemini CLI cuts a result at 40,000 characters, and no model is well served by more.
constexpr size_t kUsualResultBytes = 39'000;
// VS Code moves a result of over 8,192 characters into a file.
constexpr size_t kVsCodeResultBytes = 8000;
// Codex gives up on a call after one to five minutes, by its version, whatever progress it is sent.
constexpr absl::Duration kCodexWait = absl::Seconds(50);

}  // namespace

ClientLimits LimitsOf(absl::string_view client, const LimitOverrides& overrides) {
  const bool is_vs_code = absl::StartsWithIgnoreCase(client, "Visual Studio Code") ||
                          absl::StartsWithIgnoreCase(client, "Code - OSS");
  const bool is_codex = absl::StartsWithIgnoreCase(client, "codex");
  return {overrides.result_bytes.value_or(is_vs_code ? kVsCodeResultBytes : kUsualResultBytes),
          overrides.wait.value_or(is_codex ? kCodexWait : absl::InfiniteDuration())};
}

}  // namespace sandy::shim
