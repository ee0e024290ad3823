#include "policy/tool_prefixes.h"

#include <algorithm>
#include <filesystem>
#include <vector>

#include <absl/strings/match.h>

#include "lib/base/trusted_path.h"

namespace sandy::policy {
namespace {

constexpr size_t kMaxToolPrefixes = 16;

bool IsAtOrBeneath(const std::string& path, const std::string& folder) {
  return absl::StartsWith(path + "/", folder + "/");
}

bool Overlap(const std::string& a, const std::string& b) {
  return IsAtOrBeneath(a, b) || IsAtOrBeneath(b, a);
}

// A colon would split the entry on PATH.
bool IsPlainFolder(const std::string& path) {
  return absl::StartsWith(path, "/") && !absl::EndsWith(path, "/") && path.size() <= 1024 &&
         std::filesystem::path(path).lexically_normal().string() == path &&
         Printable(path) == path && !absl::StrContains(path, ':');
}

// A sandbox has its own of each of these. A prefix may lie inside /tmp, but may not replace it.
bool LeavesSandboxAlone(const std::string& prefix) {
  for (const char* own : {"/bin", "/dev", "/etc", "/home/sandy", "/lib", "/lib64", "/node_modules",
                          "/proc", "/sandy", "/sbin", "/sys", "/workspace"}) {
    if (Overlap(prefix, own)) return false;
  }
  return prefix != "/tmp";
}

}  // namespace

absl::Status CheckToolPrefixes(const v1::ToolSettings& tools, const v1::ToolSettings& earlier,
                               const ConfigLocation& location) {
  RETURN_IF_ERROR(location.Each("prefixes", tools.prefixes(), IsPlainFolder,
                                "is not an absolute path such as \"/opt/agent-tools\", with no "
                                "colon, no \"..\" and no slash at its end"));
  RETURN_IF_ERROR(location.Each("prefixes", tools.prefixes(), LeavesSandboxAlone,
                                "overlaps a folder of the sandbox's own; use one under /opt"));
  std::vector<std::string> seen(earlier.prefixes().begin(), earlier.prefixes().end());
  const auto stands_alone = [&seen](const std::string& prefix) {
    const bool alone = std::ranges::none_of(
        seen, [&](const std::string& other) { return Overlap(prefix, other); });
    seen.push_back(prefix);
    return alone;
  };
  RETURN_IF_ERROR(
      location.Each("prefixes", tools.prefixes(), stands_alone, "overlaps an earlier prefix"));
  if (seen.size() <= kMaxToolPrefixes) return absl::OkStatus();
  return location.Error("prefixes", 0, absl::StrCat("give at most ", kMaxToolPrefixes));
}

// A link would let the checks above be passed by a name that leads elsewhere.
absl::Status CheckToolFolder(const std::string& prefix) {
  RETURN_IF_ERROR(OpenTrusted(prefix + "/bin").status());
  RETURN_IF_ERROR(OpenTrusted(prefix).status());
  std::error_code error;
  const std::string real = std::filesystem::canonical(prefix, error);
  if (real == prefix) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(prefix, " leads through a symlink; name ", Printable(real), " instead"));
}

}  // namespace sandy::policy
