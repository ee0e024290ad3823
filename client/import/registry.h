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
    // Of a header whose value the user must complete, such as "Bearer {key}". It may be empty.
    std::string form;
    bool secret = false;
    bool operator==(const Variable&) const = default;
  };

  std::string kind;  // "package" or "remote".
  std::string id;    // The package's name, or the URL.
  std::string label;
  std::string obstacle;  // Why Sandy cannot use it. Empty if it can.
  std::vector<std::string> notes;

  std::string transport;  // As a manifest names it.
  std::string version;    // Empty if the file has none, or only a placeholder.
  bool is_python = false;
  std::vector<std::string> arguments;
  std::string missing_argument;     // The first that is required and has no value.
  std::vector<Variable> variables;  // A package's environment, or a remote's headers.

  bool operator==(const ServerOption&) const = default;
};

struct Listing {
  std::string name;  // The last part of the file's.
  std::vector<ServerOption> offers;
};

bool IsListing(const client::Json& document);

// A failure is INVALID_ARGUMENT.
absl::StatusOr<Listing> ReadListing(const client::Json& document);

}  // namespace sandy::importer
