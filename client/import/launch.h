// How a vendor says to start or reach a server. Each foreign format is read into this. Its values
// are as they were pasted, so they may hold secrets.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lib/base/status.h"

namespace sandy::importer {

struct Package {
  bool is_python = false;
  std::string name;     // On PyPI, it may end in "[extras]".
  std::string version;  // Exact, a tag, a range or empty.
  std::string bin;      // Empty for the usual one.
};

using Settings = std::vector<std::pair<std::string, std::string>>;

struct Launch {
  struct OAuth {
    std::string client_id;
    bool has_secret = false;
    std::vector<std::string> scopes;
  };

  std::string name;       // Empty if the source gives none.
  absl::Status obstacle;  // Why Sandy cannot use it.
  bool disabled = false;
  std::vector<std::string> notes;             // Printable.
  std::optional<std::string> listed_version;  // Only from a server.json, where it may be empty.

  // One of these three is set.
  std::optional<Package> package;
  std::string program;
  std::string url;

  std::vector<std::string> arguments;
  Settings env;
  std::string transport;  // Of a remote: "http", "sse", or empty if the source does not say.
  Settings headers;
  std::optional<OAuth> oauth;

  std::vector<std::string> tools;         // The only ones that the source allows, if it lists any.
  std::vector<std::string> hidden_tools;  // Those that it turns off, in which `*` is any text.
};

}  // namespace sandy::importer
