#pragma once

#include <map>
#include <string>
#include <vector>

#include "sandy/v1/policy.pb.h"

namespace sandy {

// A copy of a grant's `mcp.config` and its variables, for a remote user's shim. sandyd parses none
// of it.
struct ShimConfig {
  // What cannot be read is left out, so that only the tools that need it fail.
  static ShimConfig Read(const v1::McpGrant& mcp);

  // Equal for two copies that hold the same.
  std::string Digest() const;

  std::string path;  // Of the config in the jail. Empty if the grant names none.
  std::map<std::string, std::string> files;  // By their paths, relative to the jail's root.
  std::vector<std::string> problems;         // For the operator.
};

}  // namespace sandy
