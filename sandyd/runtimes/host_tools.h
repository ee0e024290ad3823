// Where a sandbox finds the host's programs. Root only looks at these files, and never runs one.
#pragma once

#include <string>
#include <vector>

#include "sandyd/runtimes/runtime.h"

namespace sandy {

// The folders of a sandbox's PATH, in order.
std::vector<std::string> SearchPath(const ToolPrefixes& prefixes);

// Each of kKnownTools, with the path at which a sandbox finds it.
std::vector<v1::HostTool> FindHostTools(const ToolPrefixes& prefixes);

// Fails if anyone but root could change a folder of the sandbox's PATH, or one of those tools. That
// person could otherwise run code in other users' sandboxes.
absl::Status CheckHostTools(const ToolPrefixes& prefixes);

// Gives a sandbox the host's programs, with a PATH and the other variables that they need. `spec`
// must have the gateway's CA. Fails as CheckHostTools does.
absl::Status AddHostTools(const ToolPrefixes& prefixes, SandboxSpec& spec);

// The Python that scripts get.
struct HostPython {
  std::string path;
  // Changes with the interpreter's place or minor version, on which wheels and bytecode depend.
  std::string identity;
  ToolPrefixes prefixes;  // Those among which it was found.
};

// Fails if there is none, or as CheckHostTools does.
absl::StatusOr<HostPython> FindHostPython(const ToolPrefixes& prefixes);

}  // namespace sandy
