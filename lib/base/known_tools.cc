#include "lib/base/known_tools.h"

#include <unistd.h>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"

namespace sandy {
namespace {

// Empty if this host's distribution may have no such package. It looks only under /usr, which a
// sandbox shares with the host.
std::string InstallCommand(const KnownTool& tool) {
  const std::string release = "\n" + ReadFile("/usr/lib/os-release", 1 * kMiB).value_or("");
  const bool has_its_own_name = absl::string_view(tool.name) == tool.debian_package;
  if (!has_its_own_name && !absl::StrContains(release, "\nID=debian\n")) return "";
  for (const std::string manager : {"apt", "dnf"}) {
    if (access(("/usr/bin/" + manager).c_str(), F_OK) == 0) {
      return absl::StrCat(manager, " install ", tool.debian_package);
    }
  }
  return "";
}

}  // namespace

std::string HowToInstall(absl::string_view name) {
  std::string command;
  for (const KnownTool& tool : kKnownTools) {
    if (name == tool.name) command = InstallCommand(tool);
  }
  return absl::StrCat("an operator can install it on the host ",
                      command.empty() ? "under /usr" : "with `" + command + "`",
                      ", or into a folder that the policy's tools.prefixes names");
}

}  // namespace sandy
