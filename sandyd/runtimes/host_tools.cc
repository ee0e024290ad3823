#include "sandyd/runtimes/host_tools.h"

#include <algorithm>
#include <filesystem>

#include <absl/strings/match.h>

#include "lib/base/known_tools.h"
#include "lib/base/sandbox_layout.h"
#include "lib/base/trusted_path.h"
#include "policy/tool_prefixes.h"

namespace sandy {
namespace {

namespace fs = std::filesystem;

// A link that leads out of the mounted folders, as one into /snap does, is broken in a sandbox.
bool RunsInSandbox(const std::string& path, const ToolPrefixes& prefixes) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!fs::is_regular_file(status) ||
      (status.permissions() & fs::perms::others_exec) == fs::perms::none) {
    return false;
  }
  const std::string target = fs::canonical(path, error);
  const auto holds_target = [&](const std::string& folder) {
    return absl::StartsWith(target, folder + "/");
  };
  return holds_target("/usr") || holds_target("/bin") ||
         std::ranges::any_of(prefixes, holds_target);
}

}  // namespace

std::vector<std::string> SearchPath(const ToolPrefixes& prefixes) {
  std::vector<std::string> folders;
  for (const std::string& prefix : prefixes) folders.push_back(prefix + "/bin");
  folders.insert(folders.end(),
                 {guest::Inside(guest::kCommandFolder), "/usr/local/bin", "/usr/bin", "/bin"});
  return folders;
}

std::vector<v1::HostTool> FindHostTools(const ToolPrefixes& prefixes) {
  const std::vector<std::string> folders = SearchPath(prefixes);
  std::vector<v1::HostTool> tools;
  for (const KnownTool& known : kKnownTools) {
    v1::HostTool& tool = tools.emplace_back();
    tool.set_name(known.name);
    for (const std::string& folder : folders) {
      if (!RunsInSandbox(folder + "/" + known.name, prefixes)) continue;
      tool.set_path(folder + "/" + known.name);
      break;
    }
  }
  return tools;
}

absl::Status CheckHostTools(const ToolPrefixes& prefixes) {
  for (const std::string& prefix : prefixes) {
    RETURN_IF_ERROR(Annotate(policy::CheckToolFolder(prefix),
                             "an operator must mend the policy's tools.prefixes"));
  }
  std::vector<std::string> paths = {"/usr/local/bin", "/usr/bin"};
  for (const v1::HostTool& tool : FindHostTools(prefixes)) {
    if (!tool.path().empty()) paths.push_back(tool.path());
  }
  for (const std::string& path : paths) {
    const absl::Status trusted = OpenTrusted(path).status();
    if (absl::IsNotFound(trusted)) continue;
    RETURN_IF_ERROR(
        Annotate(trusted, "an operator must make the host's programs safe to run for others"));
  }
  return absl::OkStatus();
}

}  // namespace sandy
