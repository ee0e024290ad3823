// Parses an MCP Registry server.json, in its camelCase and snake_case spellings. It grants nothing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/common/json.h"
#include "lib/base/status.h"

namespace sandy::importer {

// One way to run the server: an entry of `packages` or `remotes`. `label`, `obstacle` and `notes`
// are printable.
struct ServerOption {
  struct Variable {
    std::string name;
    bool required = false;
    std::optional<std::string> value;  // If the file fixes one.
    bool operator==(const Variable&) const = default;
  };

  std::string kind;  // "package" or "remote".
  std::string id;    // The package's name, or the URL.
  std::string label;
  std::string obstacle;  // Why Sandy cannot use it. Empty if it can.
  std::vector<std::string> notes;

  std::string transport;  // As a manifest names it.
  std::string version;    // Exact, or empty for a remote that states none.
  std::vector<std::string> arguments;
  std::string missing_argument;  // The first that is required and has no value.
  std::vector<Variable> variables;
  bool takes_token = false;
  bool needs_token = false;

  bool operator==(const ServerOption&) const = default;
};

struct Listing {
  std::string name;  // A server's name, or empty if none can be made from the file's.
  std::vector<ServerOption> offers;
};

bool IsListing(const client::Json& document);

// `pin`, unless empty, takes the place of each npm package's version. A failure is
// INVALID_ARGUMENT.
absl::StatusOr<Listing> ReadListing(const client::Json& document, const std::string& pin);

}  // namespace sandy::importer
