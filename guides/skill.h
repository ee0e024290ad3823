// The guides as an agent skill: a folder that needs no server to be read.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/base/status.h"

namespace sandy::guides {

struct Skill {
  std::string name;                          // Of its folder, and in its front matter.
  std::map<std::string, std::string> files;  // By relative path. Their links are relative too.
};

// For an agent that has the MCP tools, and for one that has a shell.
Skill McpSkill();
Skill CliSkill();

// Installs the skill in `folder`, and returns the files that had to be written. If the user has
// changed any since they were installed, it writes nothing and returns ALREADY_EXISTS, unless
// `force` is set.
absl::StatusOr<std::vector<std::string>> Install(const Skill& skill, const std::string& folder,
                                                 bool force);

}  // namespace sandy::guides
