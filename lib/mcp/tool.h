#pragma once

#include <functional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "lib/mcp/call.h"
#include "lib/mcp/parameters.h"
#include "lib/mcp/revision.h"

namespace sandy::mcp {

// Some clients show a model only `text`, and others only `structured`, so each must be complete.
struct ToolResult {
  // The text is the same object, serialised.
  static ToolResult Of(Json object, bool is_error = false);
  static ToolResult Error(const absl::Status& error);

  std::string text;
  Json structured;
  bool is_error = false;
  std::string appendix;  // A second block of text, unless it is empty.
};

struct Tool {
  // The defaults are the protocol's.
  struct Hints {
    bool read_only = false;
    bool destructive = true;
    bool idempotent = false;
    bool open_world = true;
  };

  bool AnswersTo(const std::string& called) const;

  std::string name;
  std::vector<std::string> aliases;  // Accepted in calls, and not listed.
  std::string title;
  std::string description;
  std::vector<Parameter> parameters;
  Hints hints;
  // Runs on a worker thread, beside other calls.
  std::function<absl::StatusOr<ToolResult>(const Arguments&, Call&)> handler;
  // Turns an error into a result. `given` holds the unchecked arguments if the call was rejected,
  // and is null if the handler failed.
  std::function<ToolResult(const absl::Status&, const Json& given)> on_error =
      [](const absl::Status& error, const Json& /*given*/) { return ToolResult::Error(error); };
};

// As tools/list and tools/call give them in `revision`.
Json ToJson(const Tool& tool, Revision revision);
Json ToJson(const ToolResult& result, Revision revision);

}  // namespace sandy::mcp
