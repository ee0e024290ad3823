// The programs that agents most often want from the host. Sandy reports which are installed, and
// how to get the others. Any other program on a sandbox's PATH runs just as well.
#pragma once

#include <array>
#include <string>

#include <absl/strings/string_view.h>

namespace sandy {

struct KnownTool {
  const char* name;
  const char* debian_package;  // If it is the tool's name, other distributions have it too.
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
std::string HowToInstall(absl::string_view name);

}  // namespace sandy
