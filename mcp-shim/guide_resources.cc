#include "mcp-shim/guide_resources.h"

#include <map>

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "guides/guides.h"

namespace sandy::guides {
namespace {

using Renames = std::map<std::string, std::string>;

// A model can call only the tools that are listed, so the guides must use those names.
Renames ListedNames(const mcp::Service& service) {
  Renames renames;
  for (const mcp::Tool& tool : service.tools) {
    for (const std::string& alias : tool.aliases) {
      if (absl::StartsWith(alias, "sandy_")) renames[alias] = tool.name;
    }
  }
  return renames;
}

absl::StatusOr<mcp::ToolResult> Prime(const std::string& uri, const Renames& renames) {
  ASSIGN_OR_RETURN(const Guide guide, Find(uri.empty() ? kMcpSkill : uri));
  const std::string text = absl::StrReplaceAll(guide.text, renames);
  return mcp::ToolResult{.text = text, .structured = {{"uri", guide.uri}, {"text", text}}};
}

mcp::Tool PrimeTool(const Renames& renames) {
  return {
      .name = "prime",
      .title = "Read a guide",
      .description =
          "Read the guide to investigations (incidents, audits, evidence, reports), or the one at "
          "a "
          "sandy:// uri. A quick question needs none.",
      // Some clients give a model no way to read resources.
      .parameters = {{.name = "uri"}},
      .hints = {.read_only = true, .destructive = false, .idempotent = true, .open_world = false},
      .handler = [renames](const mcp::Arguments& arguments, mcp::Call& /*call*/) {
        return Prime(arguments.String("uri"), renames);
      }};
}

}  // namespace

mcp::Service WithGuides(mcp::Service service) {
  const Renames renames = ListedNames(service);
  service.tools.push_back(PrimeTool(renames));
  for (const Guide& guide : All()) {
    service.resources.push_back({.uri = guide.uri,
                                 .name = std::string(absl::StripPrefix(guide.uri, kScheme)),
                                 .description = guide.description,
                                 .mime_type = MimeType(guide),
                                 .text = absl::StrReplaceAll(guide.text, renames)});
  }
  return service;
}

}  // namespace sandy::guides
