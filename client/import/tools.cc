#include "client/import/tools.h"

#include <algorithm>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "client/config/mcp_config.h"
#include "client/config/values.h"
#include "client/credentials/server_access.h"
#include "client/import/names.h"
#include "client/import/review.h"
#include "lib/base/text.h"
#include "policy/wildcard.h"

namespace sandy::importer {
namespace {

using config::ServerConfig;
using ToolNames = std::vector<std::string>;

constexpr size_t kMaxSummaryBytes = 70;

absl::StatusOr<v1::McpConfig> WithCredentials(const config::Config& config,
                                              const Surroundings& with) {
  ASSIGN_OR_RETURN(v1::McpConfig sent, config::ToMcpConfig(config, /*offline=*/false));
  client::AddServerCredentials(with.daemon, {}, sent);
  return sent;
}

absl::StatusOr<v1::McpServerStatus> StartAndList(config::Config config, const ServerConfig& server,
                                                 const Surroundings& with) {
  config.servers = {server};
  ASSIGN_OR_RETURN(v1::McpConfig sent, WithCredentials(config, with));
  // `sandyctl login` cannot help yet, since the server is not in the config.
  if (server.oauth && !sent.servers(0).remote().absence().empty()) {
    if (!with.log_in) return absl::AbortedError("it needs a login, and there is no terminal");
    RETURN_IF_ERROR(WithCode(absl::StatusCode::kAborted, with.log_in(server)));
    ASSIGN_OR_RETURN(sent, WithCredentials(config, with));
  }
  v1::McpServerStatus status;
  status.set_error("sandyd said nothing of it");
  const auto listen = [&](const v1::InspectEvent& event) {
    if (event.has_progress()) with.progress(Printable(event.progress()));
    if (event.has_server()) status = event.server();
  };
  RETURN_IF_ERROR(with.daemon.InspectServers(sent, listen, /*hang_up=*/{}));
  if (!status.error().empty()) return absl::AbortedError(Displayable(status.error()));
  return status;
}

std::string ToolMenu(const std::vector<v1::McpTool>& tools) {
  std::string menu;
  for (size_t i = 0; i < tools.size(); ++i) {
    const std::string about =
        client::StringMember(client::ParseJson(tools[i].current()), "description");
    const std::string first = about.substr(0, about.find('\n'));
    const absl::string_view summary = Utf8Prefix(first, kMaxSummaryBytes);
    absl::StrAppendFormat(&menu, "%4d. %-28s %s%s\n", i + 1, Visible(tools[i].name()),
                          Visible(summary), summary.size() < about.size() ? "..." : "");
  }
  return menu;
}

ToolNames NamesOfTools(const std::vector<v1::McpTool>& tools) {
  ToolNames names(tools.size());
  std::ranges::transform(tools, names.begin(), [](const auto& tool) { return tool.name(); });
  return names;
}

// Empty unless each word of the answer is the name or the number of one.
ToolNames ToolsInAnswer(const std::string& answer, const ToolNames& offered) {
  if (answer == "all" && !config::Contains(offered, answer)) return offered;
  ToolNames picked;
  for (const std::string& word : SplitTools(answer)) {
    size_t number = 0;
    if (config::Contains(offered, word)) {
      config::AddOnce(picked, word);
    } else if (absl::SimpleAtoi(word, &number) && number >= 1 && number <= offered.size()) {
      config::AddOnce(picked, offered[number - 1]);
    } else {
      return {};
    }
  }
  return picked;
}

ToolNames PickTools(const std::vector<v1::McpTool>& tools, const Ask& ask) {
  std::string prompt = ToolMenu(tools) + "Which may be called (numbers, names, or all)? ";
  for (auto answer = ask(prompt); answer && !answer->empty(); answer = ask(prompt)) {
    ToolNames picked = ToolsInAnswer(*answer, NamesOfTools(tools));
    if (!picked.empty()) return picked;
    prompt = "Type numbers or names from the list, or nothing to stop: ";
  }
  return {};
}

// Chooses for one server.
class ToolChooser {
 public:
  ToolChooser(const Plan& plan, const GrantCheck& grant, const ServerConfig& server,
              const Surroundings& with, Proposal& proposal)
      : plan_(plan), grant_(grant), server_(server), with_(with), proposal_(proposal) {}

  absl::Status TakeAll(const Options& options) {
    // The user has not seen the entry yet, so it starts with only what the flags name.
    ServerConfig narrowed = server_;
    std::erase_if(narrowed.hosts,
                  [&](const auto& host) { return !config::CoversHost(options.hosts, host); });
    std::erase_if(narrowed.paths,
                  [&](const auto& path) { return !config::CoversPath(options.paths, path); });
    if (server_.has_all_hosts) narrowed.hosts = options.hosts;
    if (server_.has_all_paths) narrowed.paths = options.paths;
    const absl::StatusOr<std::vector<v1::McpTool>> tools = Offered(narrowed);
    if (tools.ok()) return Record(NamesOfTools(*tools));
    const char* remedy = grant_.refused.contains(server_.name) ? "" : ", so name them with --tools";
    const absl::Status why(tools.status().code(),
                           absl::StrCat("cannot list the tools of ", server_.name, remedy, ": ",
                                        tools.status().message()));
    return absl::IsUnavailable(why) ? why : proposal_.Skip(server_.name, why);
  }

  absl::Status AskUser() {
    std::string preface;
    if (grant_.unchecked.empty() && !grant_.refused.contains(server_.name) &&
        Confirm(with_.ask, ServerText(server_, proposal_) +
                               "Start it in a sandbox, to see which tools it has?")) {
      const absl::StatusOr<std::vector<v1::McpTool>> tools = Offered(server_);
      if (tools.ok()) return Record(PickTools(*tools, with_.ask));
      preface = absl::StrCat("It did not list them: ", tools.status().message(), "\n");
    }
    const std::string question =
        absl::StrCat(preface, "Which tools of ", server_.name, " may be called (a,b,c)? ");
    return Record(SplitTools(ToValidUtf8(with_.ask(question).value_or(""))));
  }

 private:
  // Those that could be called.
  absl::StatusOr<std::vector<v1::McpTool>> Offered(const ServerConfig& started) {
    if (grant_.refused.contains(server_.name)) {
      return absl::PermissionDeniedError("the grant does not let it start");
    }
    ASSIGN_OR_RETURN(const v1::McpServerStatus status, StartAndList(plan_.config, started, with_));
    proposal_.offered[server_.name] = status.exposed_tools();
    std::vector<v1::McpTool> usable;
    ToolNames refused;
    for (const v1::McpTool& tool : status.tools()) {
      const auto hides = [&tool](const std::string& pattern) {
        return policy::MatchesWildcard(pattern, tool.name());
      };
      if (std::ranges::any_of(proposal_.hidden_tools[server_.name], hides)) continue;
      if (tool.state() == v1::McpTool::REFUSED) {
        refused.push_back(tool.name());
      } else {
        usable.push_back(tool);
      }
    }
    const std::string note = "the grant does not allow its tools " + Abridged(refused);
    if (usable.empty()) return absl::PermissionDeniedError(refused.empty() ? "it has none" : note);
    if (!refused.empty()) proposal_.notes[server_.name].push_back(note);
    return usable;
  }

  absl::Status Record(const ToolNames& tools) {
    if (tools.empty()) return absl::AbortedError("no tool was chosen, and no file was changed");
    for (client::Json& entry : proposal_.manifest["servers"]) {
      if (client::StringMember(entry, "name") != server_.name) continue;
      entry.erase("capabilities");
      entry["allowed_tools"] = tools;
    }
    return absl::OkStatus();
  }

  const Plan& plan_;
  const GrantCheck& grant_;
  const ServerConfig& server_;
  const Surroundings& with_;
  Proposal& proposal_;
};

}  // namespace

absl::Status CheckToolsCanBeChosen(const Plan& plan, const Options& options, const Ask& ask) {
  if (ask || options.flags.all_tools) return absl::OkStatus();
  for (const ServerConfig& server : plan.config.servers) {
    if (!server.allowed_tools.empty()) continue;
    const std::string missing = MissingFlags(plan);
    return absl::InvalidArgumentError(absl::StrCat(
        "only the tools that you choose can be called. Add --all-tools, which starts the server to "
        "list them, or --tools ",
        server.name, "=TOOL,TOOL", missing.empty() ? "" : ". It also asks for: ", missing));
  }
  return absl::OkStatus();
}

absl::Status ChooseTools(const Plan& plan, const GrantCheck& grant, const Options& options,
                         const Surroundings& with, Proposal& proposal) {
  for (const ServerConfig& server : plan.config.servers) {
    if (!server.allowed_tools.empty()) continue;
    ToolChooser chooser(plan, grant, server, with, proposal);
    RETURN_IF_ERROR(options.flags.all_tools ? chooser.TakeAll(options) : chooser.AskUser());
  }
  return absl::OkStatus();
}

}  // namespace sandy::importer
