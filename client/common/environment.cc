#include "client/common/environment.h"

#include <pwd.h>
#include <unistd.h>

#include <array>

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy::client {
namespace {

constexpr size_t kMaxSettingsBytes = 8 * kMiB;

std::string AccountHome() {
  passwd entry = {};
  passwd* found = nullptr;
  std::array<char, 16 * kKiB> buffer;
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->pw_dir : "/";
}

}  // namespace

Environment CurrentEnvironment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::pair<std::string, std::string> variable =
        absl::StrSplit(*entry, absl::MaxSplits('=', 1));
    environment.insert(variable);
  }
  if (environment["HOME"].empty()) environment["HOME"] = AccountHome();
  return environment;
}

std::string Variable(const Environment& environment, const std::string& name) {
  const auto found = environment.find(name);
  return found != environment.end() ? found->second : "";
}

std::string ExpandHome(const Environment& environment, const std::string& path) {
  return absl::StartsWith(path, "~/") ? Variable(environment, "HOME") + path.substr(1) : path;
}

absl::StatusOr<std::optional<std::string>> ReadSettingsFile(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadFile(path, kMaxSettingsBytes);
  if (absl::IsNotFound(text.status())) return std::nullopt;
  if (!text.ok()) return absl::InvalidArgumentError(Printable(text.status().message()));
  if (absl::StrContains(*text, '\0')) {
    return absl::InvalidArgumentError(Printable(path) +
                                      " is UTF-16, or is not text; save it as UTF-8");
  }
  return std::string(absl::StripPrefix(*text, "\xEF\xBB\xBF"));
}

}  // namespace sandy::client
