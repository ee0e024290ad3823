#include "lib/mcp/tool.h"

#include <algorithm>

namespace sandy::mcp {

ToolResult ToolResult::Of(Json object, bool is_error) {
  std::string text = Serialize(object);
  return {std::move(text), std::move(object), is_error};
}

ToolResult ToolResult::Error(const absl::Status& error) {
  return {Message(error), {{"error", Message(error)}}, true};
}

bool Tool::AnswersTo(const std::string& called) const {
  return called == name || std::ranges::count(aliases, called) > 0;
}

Json ToJson(const Tool& tool, Revision revision) {
  Json json = {{"name", tool.name},
               {"description", tool.description},
               {"inputSchema", InputSchema(tool.parameters)}};
  if (HasTitles(revision)) json["title"] = tool.title;
  if (HasAnnotations(revision)) {
    json["annotations"] = {{"readOnlyHint", tool.hints.read_only},
                           {"destructiveHint", tool.hints.destructive},
                           {"openWorldHint", tool.hints.open_world}};
    // It is false by default, and has no meaning for a read-only tool.
    if (tool.hints.idempotent && !tool.hints.read_only)
      json["annotations"]["idempotentHint"] = true;
  }
  return json;
}

Json ToJson(const ToolResult& result, Revision revision) {
  Json json = {{"content", Json::array({{{"type", "text"}, {"text", result.text}}})}};
  if (!result.appendix.empty()) {
    json["content"].push_back({{"type", "text"}, {"text", result.appendix}});
  }
  if (HasStructuredContent(revision)) json["structuredContent"] = result.structured;
  if (result.is_error) json["isError"] = true;
  return json;
}

}  // namespace sandy::mcp
