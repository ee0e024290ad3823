// What to gather, as docs/gather.md specifies it. A fault in a request is INVALID_ARGUMENT.
#pragma once

#include <string>
#include <vector>

#include "client/config/config.h"

namespace sandy::gather {

struct Task {
  std::string id;
  std::string server;
  std::string tool;
  std::string arguments = "{}";  // Canonical JSON.
};

struct Request {
  std::string goal;
  std::vector<Task> tasks;

  // Of the report. Each may be empty.
  std::string title;
  std::string file;
  std::string summary;
};

// An error if `goal` is blank or too long.
absl::Status CheckGoal(absl::string_view goal);

absl::StatusOr<Request> ParseRequest(const client::Json& document);

// The request in the file `name` if there is one, and otherwise the config's template of that name.
absl::StatusOr<Request> LoadRequest(const std::string& name, const config::Config& config);

// The goal and the tasks, as ParseRequest takes them.
client::Json ToJson(const Request& request);

}  // namespace sandy::gather
