#include "client/gather/status_view.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "client/common/shape_masking.h"
#include "client/config/headers.h"
#include "client/gather/view.h"
#include "lib/base/text.h"

namespace sandy::gather {
namespace {

using client::Json;
using Strings = std::vector<std::string>;

Strings List(const google::protobuf::RepeatedPtrField<std::string>& field) {
  return {field.begin(), field.end()};
}

// The config itself marks it as a write, and the grant does not let it be asked for.
bool IsRefusedWrite(const v1::McpTool& tool, const config::ServerConfig& server) {
  return tool.state() == v1::McpTool::REFUSED &&
         std::ranges::count(server.write_tools, tool.name()) > 0;
}

std::string StateName(const v1::McpTool& tool) {
  return absl::AsciiStrToLower(v1::McpTool::State_Name(tool.state()));
}

// Empty if there is nothing to do, or if the daemon's reason already gives the remedy.
std::string Remedy(const v1::McpTool& tool, const config::ServerConfig& server) {
  if (tool.state() == v1::McpTool::CHANGED && !absl::StrContains(tool.reason(), "--repin")) {
    return "See the difference, and accept it, with `sandyctl import --repin`";
  }
  if (tool.state() == v1::McpTool::MISSING) return "Check its spelling in allowed_tools";
  if (tool.state() == v1::McpTool::REFUSED && !IsRefusedWrite(tool, server)) {
    return "Ask an operator for it, or take it out of allowed_tools";
  }
  return "";
}

std::string Reason(const v1::McpTool& tool, const config::ServerConfig& server) {
  const std::string remedy = Remedy(tool, server);
  return absl::StrCat(tool.reason(), remedy.empty() ? "" : ". ", remedy);
}

// Each tool that the user means to call and cannot, as "NAME is STATE".
Strings Blocked(const v1::McpServerStatus& status, const config::ServerConfig& server) {
  Strings blocked;
  for (const v1::McpTool& tool : status.tools()) {
    if (tool.state() != v1::McpTool::READY && !IsRefusedWrite(tool, server)) {
      blocked.push_back(absl::StrCat(tool.name(), " is ", StateName(tool)));
    }
  }
  return blocked;
}

Strings PassedVariables(const config::ServerConfig& server) {
  Strings names;
  for (const config::Variable& variable : server.env) {
    if (variable.hosts.empty()) names.push_back(variable.name);
  }
  return names;
}

std::string Line(absl::string_view label, absl::string_view text) {
  return text.empty() ? "" : absl::StrCat(label, " ", IndentUntrusted(text), "\n");
}

std::string EnvironmentLines(const config::ServerConfig& server) {
  std::string text = Line("      env passed as is (the server sees the values):",
                          absl::StrJoin(PassedVariables(server), ", "));
  for (const config::Variable& variable : server.env) {
    if (variable.hosts.empty()) continue;
    text += Line("      env as a placeholder:",
                 absl::StrCat(variable.name, ", for ", absl::StrJoin(variable.hosts, ", ")));
  }
  return text + Line("      added by the gateway:",
                     absl::StrJoin(config::DescribeCredentials(server), "; "));
}

std::string ServerLines(const Inspection& inspection, const v1::McpServerStatus& status,
                        const config::ServerConfig& server) {
  const bool up = status.error().empty();
  std::string text = Line(absl::StrCat(up ? "    ✓ " : "    ✗ ", server.name, " —"),
                          up ? "connected" : status.error());
  text += Line("      source:", status.origin());
  Strings ready;
  std::string others;
  for (const v1::McpTool& tool : status.tools()) {
    if (tool.state() == v1::McpTool::READY) {
      ready.push_back(tool.name() + (inspection.NeedsApproval(tool) ? " (needs approval)" : ""));
    } else {
      others += Line(absl::StrCat("      ✗ ", Printable(tool.name()), " is ", StateName(tool), ":"),
                     Reason(tool, server));
    }
  }
  if (up) {
    text += Line("      tools:", absl::StrCat(ready.empty() ? "none" : absl::StrJoin(ready, ", "),
                                              " (of ", status.exposed_tools(), " exposed)"));
  }
  text += others;
  if (server.url.empty()) {
    text +=
        Line("      hosts:", status.hosts().empty() ? "none" : absl::StrJoin(status.hosts(), ", "));
  }
  text += Line("      reads, with placeholders:", absl::StrJoin(status.reads(), ", "));
  text += Line("      read-only paths:", absl::StrJoin(status.read_only_paths(), ", "));
  text += Line("      writable paths:", absl::StrJoin(status.writable_paths(), ", "));
  for (const std::string& withheld : status.withheld()) text += Line("      withheld:", withheld);
  return text + EnvironmentLines(server);
}

std::string SandboxSummary(const Inspection& inspection) {
  const std::string& backend = inspection.backend.name();
  return absl::StrCat(backend.empty() ? "not started" : backend,
                      " (declared: ", inspection.config.runtime, ")",
                      inspection.offline ? ", offline" : "");
}

Json ServerJson(const Inspection& inspection, const v1::McpServerStatus& status,
                const config::ServerConfig& server, Definitions definitions) {
  Json tools = Json::array();
  for (const v1::McpTool& tool : status.tools()) {
    Json& entry = tools.emplace_back(Json{{"name", tool.name()}, {"state", StateName(tool)}});
    if (tool.state() != v1::McpTool::READY) entry["reason"] = Reason(tool, server);
    if (inspection.NeedsApproval(tool)) entry["needsApproval"] = true;
    if (definitions == Definitions::kIncluded) entry.update(DefinitionOf(tool));
  }
  Json placeholders = Json::object();
  for (const config::Variable& variable : server.env) {
    if (!variable.hosts.empty()) placeholders[variable.name] = variable.hosts;
  }
  return {{"name", server.name},
          {"connected", status.error().empty()},
          {"origin", status.origin()},
          {"hosts", List(status.hosts())},
          {"readOnlyPaths", List(status.read_only_paths())},
          {"writablePaths", List(status.writable_paths())},
          {"reads", List(status.reads())},
          {"withheld", List(status.withheld())},
          {"envPassed", PassedVariables(server)},
          {"envPlaceholders", std::move(placeholders)},
          {"exposedTools", status.exposed_tools()},
          {"tools", std::move(tools)}};
}

Json McpJson(const Inspection& inspection, Definitions definitions) {
  const Json none = Json::array();
  Json mcp = {{"connected", none},
              {"failed", none},
              {"health", {{"connected", none}, {"degraded", none}, {"unreachable", none}}},
              {"servers", none}};
  for (size_t i = 0; i < inspection.servers.size(); ++i) {
    const v1::McpServerStatus& status = inspection.servers[i];
    const config::ServerConfig& server = inspection.config.servers[i];
    mcp["servers"].push_back(ServerJson(inspection, status, server, definitions));
    if (!status.error().empty()) {
      mcp["failed"].push_back({{"server", server.name}, {"error", status.error()}});
      mcp["health"]["unreachable"].push_back({{"server", server.name}, {"detail", status.error()}});
      continue;
    }
    mcp["connected"].push_back(server.name);
    if (const Strings blocked = Blocked(status, server); blocked.empty()) {
      mcp["health"]["connected"].push_back(server.name);
    } else {
      mcp["health"]["degraded"].push_back(
          {{"server", server.name}, {"detail", absl::StrJoin(blocked, "; ")}});
    }
  }
  return mcp;
}

// Only `ask` starts or calls a model.
Json EngineJson(const config::Llm& llm) {
  Json engine = {{"status", llm.provider == "host" ? "ready" : "not-started"},
                 {"provider", llm.provider}};
  if (!llm.model.empty()) engine["model"] = llm.model;
  return engine;
}

}  // namespace

bool IsHealthy(const Inspection& inspection) {
  return std::ranges::equal(
      inspection.servers, inspection.config.servers,
      [](const v1::McpServerStatus& status, const config::ServerConfig& server) {
        return status.error().empty() && Blocked(status, server).empty();
      });
}

Json DefinitionOf(const v1::McpTool& tool) {
  Json definition = Json::object();
  if (tool.state() != v1::McpTool::READY) return definition;
  const Json pinned = client::ParseJson(client::MaskShapes(tool.pinned()));
  if (const std::string text = client::StringMember(pinned, "description"); !text.empty()) {
    definition["description"] = Displayable(text);
  }
  if (const auto schema = pinned.find("inputSchema");
      schema != pinned.end() && schema->is_object()) {
    definition["inputSchema"] = *schema;
  }
  return definition;
}

std::string ToText(const Inspection& inspection) {
  const config::Config& config = inspection.config;
  std::string text = absl::StrCat(
      Line("  config:     ", absl::StrCat(config.path, " (mode: ", config.mode, ")")),
      Line("  manifest:   ", config.manifest_path), Line("  reports:    ", config.report_dir),
      Line("  sandbox:    ", SandboxSummary(inspection)),
      Line("  engine:     ", config.llm.provider == "host"
                                 ? "host (your agent plans)"
                                 : absl::StrCat(config.llm.provider, " ", config.llm.model,
                                                " (not tried: only `ask` uses it)")),
      "  MCP servers:\n", inspection.servers.empty() ? "    (none)\n" : "");
  for (size_t i = 0; i < inspection.servers.size(); ++i) {
    text += ServerLines(inspection, inspection.servers[i], config.servers[i]);
  }
  text += Line("  unused keys:", absl::StrJoin(config.unused, ", "));
  for (const std::string& note : inspection.notes) text += Line("  note:", note);
  return text;
}

Json ToJson(const Inspection& inspection, Definitions definitions) {
  const config::Config& config = inspection.config;
  return {{"ok", IsHealthy(inspection)},
          {"config",
           {{"mode", config.mode},
            {"path", config.path},
            {"configDir", config.dir},
            {"manifestPath", config.manifest_path},
            {"reportOutputDir", config.report_dir},
            {"unused", config.unused},
            {"notes", inspection.notes}}},
          {"sandbox",
           {{"declaredRuntime", config.runtime},
            {"runtime", inspection.backend.name()},
            {"evidence", Strings{inspection.backend.detail()}},
            // A sandbox has all its protections or does not start, so these two are constant.
            {"degraded", false},
            {"lost", Json::array()},
            {"summary", SandboxSummary(inspection)},
            {"offline", inspection.offline},
            {"allowedPaths", config.allowed_paths},
            {"allowedNetwork", config.allowed_network}}},
          {"mcp", McpJson(inspection, definitions)},
          {"engine", EngineJson(config.llm)}};
}

}  // namespace sandy::gather
