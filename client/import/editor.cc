#include "client/import/editor.h"

#include <re2/re2.h>

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "client/config/values.h"
#include "client/import/command_line.h"

namespace sandy::importer {
namespace {

using client::Json;
using client::StringMember;
using config::Field;

// VS Code's, Cursor's and Windsurf's "${env:NAME}", and OpenCode's "{env:NAME}".
constexpr LazyRE2 kEnvReference = {R"(\$?\{env:(\w+)\})"};
// Claude Code's "${NAME:-default}".
constexpr LazyRE2 kEmptyDefault = {R"(\$\{(\w+):-\})"};
constexpr LazyRE2 kGivenDefault = {R"(\$\{\w+:-([^{}]+)\})"};
// Gemini's "$NAME". A password that happens to start with "$" must not be taken for one.
constexpr LazyRE2 kBareReference = {R"((^|[ :=])\$([A-Z]+|[A-Z][A-Z0-9]*_[A-Z0-9_]+)$)"};
constexpr size_t kMaxInputs = 200;
constexpr size_t kMaxInputBytes = 200;

bool DescribesServer(const Json& value) {
  const auto keys = {"command", "url", "serverUrl", "httpUrl"};
  return std::ranges::any_of(keys, [&value](const char* key) { return value.contains(key); });
}

// The object that maps names to servers, or null.
const Json* FindServers(const Json& document) {
  for (const char* key : {"mcpServers", "servers", "mcp.servers", "context_servers"}) {
    if (document.contains(key) && document[key].is_object()) return &document[key];
  }
  const bool holds_servers =
      document.is_object() && std::any_of(document.begin(), document.end(), DescribesServer);
  return holds_servers ? &document : nullptr;
}

// What VS Code would offer for each "${input:ID}" that is no password.
Settings DefaultsOfInputs(const Json& section) {
  Settings defaults;
  for (const Field& input : Field(section)["inputs"].Items(kMaxInputs)) {
    const std::string value = StringMember(*input.json(), "default");
    if (value.empty() || value.size() > kMaxInputBytes || input["password"].Flag(false)) continue;
    defaults.emplace_back(absl::StrCat("${input:", input["id"].Text(), "}"), value);
  }
  return defaults;
}

Field FirstPresent(const Field& object, Field::Names keys) {
  const auto* key = std::ranges::find_if(
      keys, [&object](absl::string_view name) { return object[name].present(); });
  return object[key != keys.end() ? *key : *keys.begin()];
}

// Reads one server's entry.
class EditorEntry {
 public:
  EditorEntry(const Json& entry, const Settings& inputs) : entry_(entry), inputs_(inputs) {}

  Launch Read(const std::string& name) const {
    Launch launch = {.name = name};
    launch.disabled = entry_["disabled"].Flag(false) || !entry_["enabled"].Flag(true);
    ReadToolLists(launch);
    const Field url = FirstPresent(entry_, {"httpUrl", "serverUrl", "url"});
    const absl::Status read = url.present() && !entry_["command"].present()
                                  ? ReadAddress(url, launch)
                                  : ReadProcess(launch);
    for (const char* key : {"cwd", "envFile", "headersHelper"}) {
      if (entry_[key].present()) launch.notes.push_back(absl::StrCat("its ", key, " is left out"));
    }
    launch.obstacle = WithCode(absl::StatusCode::kPermissionDenied,
                               entry_.status().ok() ? read : entry_.status());
    return launch;
  }

 private:
  // Writes each editor's references to the environment as "${NAME}".
  std::string Value(const Field& field) const {
    if (field.present() && (field.json()->is_number() || field.json()->is_boolean())) {
      return client::DumpJson(*field.json());
    }
    std::string text = absl::StrReplaceAll(field.TextOrEmpty(), inputs_);
    RE2::GlobalReplace(&text, *kEnvReference, R"(${\1})");
    RE2::GlobalReplace(&text, *kEmptyDefault, R"(${\1})");
    RE2::GlobalReplace(&text, *kGivenDefault, R"(\1)");
    RE2::Replace(&text, *kBareReference, R"(\1${\2})");
    return text;
  }

  Settings Values(const Field& object) const {
    Settings settings;
    for (const Field& member : object.Members()) {
      if (member.present()) settings.emplace_back(member.key(), Value(member));
    }
    return settings;
  }

  // `autoApprove` and `alwaysAllow` only spare the editor's user a click, and limit nothing.
  void ReadToolLists(Launch& launch) const {
    launch.tools = FirstPresent(entry_, {"includeTools", "tools"}).Texts(config::kMaxListItems);
    if (config::Contains(launch.tools, "*")) launch.tools.clear();
    launch.hidden_tools =
        FirstPresent(entry_, {"excludeTools", "disabledTools"}).Texts(config::kMaxListItems);
    std::erase_if(launch.tools, [&launch](const std::string& tool) {
      return config::Contains(launch.hidden_tools, tool);
    });
  }

  absl::Status ReadProcess(Launch& launch) const {
    const Field command = entry_["command"];
    if (!command.present()) return absl::InvalidArgumentError("it has no command and no url");
    // Zed can nest all three under `command`, and OpenCode has one list.
    const Field process = command.json()->is_object() ? command : entry_;
    std::vector<Field> fields = command.json()->is_array()
                                    ? command.Items(kMaxArguments)
                                    : std::vector{FirstPresent(process, {"command", "path"})};
    for (const Field& argument : process["args"].Items(kMaxArguments)) fields.push_back(argument);
    std::vector<std::string> words(fields.size());
    std::ranges::transform(fields, words.begin(),
                           [this](const Field& word) { return Value(word); });
    launch.env = Values(FirstPresent(process, {"env", "environment"}));
    return ReadCommandLine(words, launch);
  }

  absl::Status ReadAddress(const Field& url, Launch& launch) const {
    launch.url = std::string(absl::StripAsciiWhitespace(Value(url.Required())));
    launch.headers = Values(entry_["headers"]);
    const std::string type =
        absl::AsciiStrToLower(FirstPresent(entry_, {"type", "transport", "transportType"}).Text());
    if (type == "sse") launch.transport = "sse";
    if (absl::StrContains(type, "http") || url.key() == "httpUrl") launch.transport = "http";

    const Field oauth = FirstPresent(entry_, {"oauth", "auth"});
    if (oauth.present() && (*oauth.json() == true || *oauth.json() == "oauth")) {
      launch.oauth.emplace();
    } else if (oauth.present() && oauth.json()->is_object()) {
      ReadOAuthClient(oauth, launch);
    }
    return launch.url.empty() ? absl::InvalidArgumentError("its url is empty") : absl::OkStatus();
  }

  void ReadOAuthClient(const Field& oauth, Launch& launch) const {
    const Field id = FirstPresent(oauth, {"clientId", "CLIENT_ID", "client_id"});
    if (oauth.key() == "auth" && !id.present()) {
      launch.notes.emplace_back("its auth is left out");
    } else if (oauth["enabled"].Flag(true)) {
      const Field secret = FirstPresent(oauth, {"clientSecret", "CLIENT_SECRET", "client_secret"});
      const Field scopes = oauth["scopes"];
      const bool is_list = scopes.present() && scopes.json()->is_array();
      launch.oauth = {Value(id), secret.present(),
                      is_list ? scopes.Texts(config::kMaxListItems)
                              : std::vector<std::string>(
                                    absl::StrSplit(scopes.TextOrEmpty(), ' ', absl::SkipEmpty()))};
    }
  }

  const Field entry_;
  const Settings& inputs_;
};

}  // namespace

absl::StatusOr<std::vector<Launch>> ReadEditorFile(const Json& document) {
  // VS Code's settings.json and OpenCode's file keep theirs under "mcp". Gemini has both keys.
  const bool is_nested = document.contains("mcp") && !document.contains("mcpServers") &&
                         !DescribesServer(document["mcp"]);
  const Json& section = is_nested ? document["mcp"] : document;
  const Settings inputs = DefaultsOfInputs(section);
  const Json* const servers = FindServers(section);
  if (DescribesServer(section) && (servers == nullptr || servers == &section)) {
    return std::vector{EditorEntry(section, inputs).Read(StringMember(section, "name"))};
  }
  if (servers == nullptr) {
    return absl::PermissionDeniedError(
        "it lists no MCP server. An editor's file has \"mcpServers\" or \"servers\", a registry's "
        "server.json has \"packages\" or \"remotes\", and a manifest has \"servers\"");
  }
  if (servers->empty() || servers->size() > kMaxServers) {
    return absl::PermissionDeniedError(absl::StrCat(
        "it lists ", servers->size(), " servers, and an import takes from 1 to ", kMaxServers));
  }
  std::vector<Launch> launches;
  for (const auto& [name, entry] : servers->items()) {
    if (entry.is_object()) launches.push_back(EditorEntry(entry, inputs).Read(name));
  }
  if (launches.empty()) return absl::PermissionDeniedError("each of its servers must be an object");
  return launches;
}

}  // namespace sandy::importer
