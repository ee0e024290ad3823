// The programs that agents most often want from the host. Sandy reports which are installed, and
// how to get the others. Any other program on a sandbox's PATH runs just as well.
#pragma once

#include <array>
#include <string>

#include <absl/strings/str_cat.h>
#include <absl/strings/string_view.h>

namespace sandy {

struct KnownTool {
  const char* name;
  const char* debian_package;
  const char* version_arguments;
};

inline constexpr std::array<KnownTool, 6> kKnownTools = {{
    {"aws", "awscli", "--version"},
    {"kubectl", "kubernetes-client", "version --client"},
    {"jq", "jq", "--version"},
    {"curl", "curl", "--version"},
    {"bash", "bash", "--version"},
    {"python3", "python3", "--version"},
}};

// What to tell someone whose sandbox lacks the program `name`.
inline std::string HowToInstall(absl::string_view name) {
  std::string where = "under /usr";
  for (const KnownTool& tool : kKnownTools) {
    if (name == tool.name) where = absl::StrCat("with `apt install ", tool.debian_package, "`");
  }
  return absl::StrCat("an operator can install it on the host ", where,
                      ", or into a folder that the policy's tools.prefixes names");
}

}  // namespace sandy
