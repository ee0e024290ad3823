#include <unistd.h>

#include <memory>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/runs/script_suggestions.h"
#include "client/views/snippet_result.h"
#include "lib/base/text.h"
#include "sandyctl/commands.h"
#include "sandyctl/format.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

using client::Json;

absl::StatusOr<int> ListScripts(const Context& context) {
  ASSIGN_OR_RETURN(const v1::ListScriptsResponse listed, context.daemon.ListScripts());
  Json scripts = Json::array();
  std::vector<Row> rows = {{"NAME", "SAVED", "DESCRIPTION"}};
  for (const v1::CachedScript& script : listed.scripts()) {
    scripts.push_back(client::ToJson(script));
    rows.push_back({script.name(), FormatUnixMillis(script.created_at_ms()), script.description()});
  }
  return context.json ? FinishJson(scripts) : Finish(FormatTable(std::move(rows)));
}

absl::StatusOr<int> ShowScript(const Context& context, const std::string& name) {
  const absl::StatusOr<v1::CachedScript> script = context.daemon.GetScript(name);
  if (!script.ok()) return client::SuggestScripts(context.daemon, name, script.status());
  if (context.json) {
    Json json = client::ToJson(*script);
    json["code"] = script->code();
    return FinishJson(json);
  }
  if (isatty(STDOUT_FILENO) == 0) return Finish(script->code());
  // Someone who reads code must see all of it, so controls are spelled out and not dropped.
  return Finish(FormatLines(script->code(), /*indent=*/""));
}

absl::StatusOr<int> DeleteScript(const Context& context, const std::string& name) {
  const absl::StatusOr<v1::CachedScript> script = context.daemon.DeleteScript(name);
  if (!script.ok()) return client::SuggestScripts(context.daemon, name, script.status());
  if (context.json) return FinishJson(client::ToJson(*script));
  return Finish(absl::StrCat("sandy: deleted ", Printable(script->name()), "\n"));
}

}  // namespace

void AddCacheCommand(Command& root) {
  const auto name = std::make_shared<std::string>();
  Command cache = root.Add("cache", "List, show or delete your cached scripts");
  cache.Add("list", "List your cached scripts").Does({ListScripts});
  cache.Add("show", "Print a cached script's code")
      .RequiredText("name", "NAME", *name, "The script")
      .Does(WithFlags(name, ShowScript));
  cache.Add("delete", "Delete a cached script")
      .RequiredText("name", "NAME", *name, "The script")
      .Does(WithFlags(name, DeleteScript));
}

}  // namespace sandy::ctl
