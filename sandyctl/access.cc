#include <memory>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "client/access/view.h"
#include "sandyctl/commands.h"
#include "sandyctl/format.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

// A value of the JSON as a table's cell: "a, b" for a list, and "key value; ..." for an object.
std::string AccessCell(const client::Json& value) {
  if (value.is_null()) return "";
  if (value.is_string()) return value.get<std::string>();
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (!value.is_structured()) return client::DumpJson(value);
  std::vector<std::string> parts;
  for (const auto& [key, member] : value.items()) {
    parts.push_back(value.is_array() ? AccessCell(member)
                                     : absl::StrCat(key, ": ", AccessCell(member)));
  }
  return absl::StrJoin(parts, value.is_array() ? ", " : "; ");
}

std::string AccessSummary(client::Json access) {
  client::Json aws = access["aws"];
  const std::vector<std::pair<std::string, client::Json>> lines = {
      {"grant:", access["grant"]},
      {"aws:", aws.value("access", "")},
      {"aws also allows:", aws["allowed"]},
      {"aws denies:", aws["denied"]},
      {"aws needs approval:", aws["needApproval"]},
      {"aws roles:", aws["assumeRoles"]},
      {"aws default:", aws["default"]},
      {"prometheus:", access["prometheus"]},
      {"loki:", access["loki"]},
      {"mcp servers:", access["mcpServers"]},
      {"mcp needs approval:", access["mcpToolsNeedApproval"]},
      {"approvers:", access["approvers"]},
      {"languages:", access["languages"]},
      {"tools:", access["tools"]},
      {"back ends:", access["backends"]},
      {"time limit:", AccessCell(access["timeoutSeconds"]) + " s"}};
  std::vector<Row> rows;
  for (const auto& [label, value] : lines) {
    if (!value.is_null()) rows.push_back({label, AccessCell(value)});
  }
  for (const auto& [name, remedy] : access["missingTools"].items()) {
    rows.push_back({"missing:", absl::StrCat(name, "; ", AccessCell(remedy))});
  }
  for (const client::Json& problem : access["problems"]) {
    rows.push_back({"problem:", AccessCell(problem)});
  }
  return FormatTable(std::move(rows));
}

struct AccessColumn {
  const char* key;
  const char* heading;
};

// Leaves out a column that no entry has.
std::string AccessTable(const client::Json& access, const char* list,
                        const std::vector<AccessColumn>& columns) {
  if (!access.contains(list)) return "";
  const client::Json& entries = access[list];
  std::vector<Row> rows(entries.size() + 1);
  for (const AccessColumn& column : columns) {
    const auto has_it = [&column](const client::Json& entry) { return entry.contains(column.key); };
    if (std::none_of(entries.begin(), entries.end(), has_it)) continue;
    rows[0].emplace_back(column.heading);
    for (size_t i = 0; i < entries.size(); ++i) {
      rows[i + 1].push_back(AccessCell(entries[i].value(column.key, client::Json())));
    }
  }
  const size_t omitted = access.value("omitted", client::Json::object()).value(list, size_t{0});
  return absl::StrCat(
      "\n", FormatTable(std::move(rows)),
      omitted > 0 ? absl::StrCat("and ", omitted, " more: give a FILTER, or --all\n") : "");
}

absl::StatusOr<int> ShowAccess(const Context& context, const client::AccessSelection& selection) {
  ASSIGN_OR_RETURN(const client::AccessOverview overview,
                   client::CollectAccess(context.daemon, context.config));
  const client::Json json = client::ToJson(overview, selection);
  if (context.json) return FinishJson(json);
  return Finish(absl::StrCat(
      AccessSummary(json),
      AccessTable(json, "accounts",
                  {{"ids", "AWS ACCOUNTS"},
                   {"access", "ACCESS"},
                   {"allowed", "ALSO ALLOWS"},
                   {"denied", "DENIES"},
                   {"needApproval", "NEEDS APPROVAL"}}),
      AccessTable(
          json, "profiles",
          {{"name", "PROFILE"}, {"region", "REGION"}, {"source", "FROM"}, {"problem", "PROBLEM"}}),
      AccessTable(json, "contexts",
                  {{"name", "CONTEXT"},
                   {"current", "CURRENT"},
                   {"server", "SERVER"},
                   {"namespace", "NAMESPACE"},
                   {"granted", "GRANTED"},
                   {"source", "FROM"},
                   {"problem", "PROBLEM"}}),
      AccessTable(json, "clusters",
                  {{"server", "GRANTED CLUSTER"},
                   {"access", "ACCESS"},
                   {"namespaces", "NAMESPACES"},
                   {"allowed", "ALSO ALLOWS"},
                   {"denied", "DENIES"},
                   {"needApproval", "NEEDS APPROVAL"}}),
      AccessTable(json, "hosts",
                  {{"host", "GRANTED HOST"},
                   {"port", "PORT"},
                   {"methods", "METHODS"},
                   {"needApproval", "NEEDS APPROVAL"},
                   {"paths", "PATHS"}})));
}

}  // namespace

void AddAccessCommand(Command& root) {
  const auto selection = std::make_shared<client::AccessSelection>();
  root.Add("access", "List the profiles, contexts, hosts and tools that you can use")
      .Text("filter", "FILTER", selection->filter,
            "List only the accounts, profiles, contexts, clusters and hosts that have this text")
      .Flag("--all", selection->all, "Do not cut long lists short")
      .Does(WithFlags(selection, ShowAccess));
}

}  // namespace sandy::ctl
