// The options of `sandyctl import`. An import grants only what the user allows, never what the file
// alone asks for.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/base/status.h"

namespace sandy::importer {

// As typed. docs/import.md describes each.
struct Flags {
  std::string source;
  std::string config;
  std::string sha256;
  std::string registry_source;
  std::string remote;
  std::string package;
  std::string pin;
  std::string name;
  std::string url;
  std::string npm_registry;
  std::string pypi_index;
  std::string mcp_registry;
  std::vector<std::string> servers;
  std::vector<std::string> tools;
  std::vector<std::string> allow_host;
  std::vector<std::string> allow_env;
  std::vector<std::string> allow_path;
  std::vector<std::string> profiles;
  std::vector<std::string> kube_contexts;
  std::vector<std::string> env;
  std::vector<std::string> arguments;
  bool yes = false;
  bool apply = false;
  bool all_tools = false;
  bool allow_aws = false;
  bool allow_kubernetes = false;
  bool oauth = false;

  bool operator==(const Flags&) const = default;
};

using Lists = std::map<std::string, std::vector<std::string>>;

struct Options {
  // A failure is INVALID_ARGUMENT, and names the flag.
  static absl::StatusOr<Options> Parse(const Flags& flags);

  Flags flags;
  // What followed -- if there is no source. `flags.arguments` is then empty.
  std::vector<std::string> command;
  std::string kind;    // "package", "remote", or empty if the user has not chosen.
  std::string choice;  // Which one of that kind, or empty.
  Lists tools;         // By server. The key is empty for a list that names none.
  std::vector<std::string> hosts;
  std::vector<std::string> paths;  // Absolute.
  Lists variables;  // Each variable that may be read, with the hosts that it is bound to.
  std::map<std::string, std::string> env;
};

// The words of "a, b,c", each once.
std::vector<std::string> SplitTools(absl::string_view list);

}  // namespace sandy::importer
