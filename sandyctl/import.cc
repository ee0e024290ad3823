#include "client/import/import.h"

#include <memory>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/config/mcp_config.h"
#include "client/credentials/server_access.h"
#include "client/import/repin.h"
#include "lib/base/crypto.h"
#include "lib/base/text.h"
#include "sandyctl/commands.h"
#include "sandyctl/login.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

using client::Json;
using importer::ToolChange;

struct ImportFlags {
  importer::Flags import;
  bool repin = false;
};

// With `server`, the others are not started, and their variables need not be set.
absl::StatusOr<v1::McpConfig> ServersToRepin(const Context& context, const std::string& server) {
  ASSIGN_OR_RETURN(config::Config config, config::FindAndLoad(context.config));
  if (!server.empty()) {
    std::erase_if(config.servers, [&server](const auto& other) { return other.name != server; });
    if (config.servers.empty()) {
      return absl::InvalidArgumentError(
          absl::StrCat(Printable(config.manifest_path), " has no server named ", Quote(server),
                       "; --repin takes a server's name, or nothing for all of them"));
    }
  }
  ASSIGN_OR_RETURN(v1::McpConfig sent, config::ToMcpConfig(config, /*offline=*/false));
  client::AddServerCredentials(context.daemon, {}, sent);
  return sent;
}

// Shows one change, and pins it if the user agrees.
absl::StatusOr<bool> ReviewToolChange(const Context& context, const v1::McpConfig& config,
                                      const ToolChange& change, bool yes) {
  const importer::Ask ask = yes ? importer::Ask() : importer::AskOnTerminal();
  const std::string name = absl::StrCat(change.server, "/", importer::Visible(change.tool));
  const std::string shown = absl::StrCat("  ", name, " has changed (- pinned, + now):\n",
                                         importer::ShowDifference(change.pinned, change.current));
  // A prompt includes the diff itself, because stdout may be redirected.
  if (!ask && !context.json) RETURN_IF_ERROR(Print(shown));
  const bool accepted = yes || importer::Confirm(ask, shown + "Accept this change?");
  if (accepted) RETURN_IF_ERROR(importer::Accept(context.daemon, config, change));
  if (!context.json) {
    RETURN_IF_ERROR(
        Print(absl::StrCat("  ", name, accepted ? ": repinned\n" : ": still blocked\n")));
  }
  return accepted;
}

absl::StatusOr<int> Repin(const Context& context, const importer::Flags& flags) {
  if (flags != importer::Flags{.source = flags.source, .yes = flags.yes} ||
      !context.trailing.empty()) {
    return absl::InvalidArgumentError("--repin takes only a server's name and --yes");
  }
  ASSIGN_OR_RETURN(const v1::McpConfig config, ServersToRepin(context, flags.source));
  ASSIGN_OR_RETURN(const importer::PinComparison comparison,
                   importer::FindChanges(context.daemon, config, Note));
  if (!context.json) RETURN_IF_ERROR(Print("Sandy repin\n"));

  Json tools = Json::array();
  size_t blocked = 0;
  for (const ToolChange& change : comparison.changes) {
    ASSIGN_OR_RETURN(const bool accepted, ReviewToolChange(context, config, change, flags.yes));
    blocked += accepted ? 0 : 1;
    tools.push_back({{"server", change.server},
                     {"tool", change.tool},
                     {"repinned", accepted},
                     {"sha256", Sha256Hex(change.current)},
                     {"pinned", change.pinned},
                     {"current", change.current}});
  }
  for (const std::string& error : comparison.errors) Note("error: " + error);
  if (blocked > 0) {
    Note(absl::StrCat("error: ", blocked,
                      " tool(s) stay blocked; accept on a terminal, or add --yes"));
  }
  const int code = blocked == 0 && comparison.errors.empty() ? 0 : 1;
  if (context.json) return FinishJson({{"changes", tools}, {"errors", comparison.errors}}, code);
  return Finish(tools.empty() && code == 0 ? "  No tool has changed since it was pinned.\n" : "",
                code);
}

absl::StatusOr<int> Import(const Context& context, const ImportFlags& given) {
  if (given.repin) return Repin(context, given.import);
  importer::Flags flags = given.import;
  if (flags.source.empty() && flags.url.empty() && context.trailing.empty()) {
    return absl::InvalidArgumentError(
        "name a package, a file or a URL, or put a command after --, as in `sandyctl import -- npx "
        "-y NAME`. See `sandyctl import --help`");
  }
  flags.config = context.config;
  flags.arguments = context.trailing;
  importer::Surroundings with = {
      .daemon = context.daemon,
      .ask = importer::AskOnTerminal(),
      .find_release = importer::AskRegistries(flags, client::CurrentEnvironment()),
      .progress = Note};
  if (with.ask) {
    with.log_in = [](const config::ServerConfig& server) {
      return LogInOnTerminal(server, /*use_device_code=*/false).status();
    };
  }
  ASSIGN_OR_RETURN(const importer::Outcome outcome, importer::Import(flags, with));
  return Finish(context.json ? outcome.json + "\n" : outcome.text);
}

}  // namespace

void AddImportCommand(Command& root) {
  const auto given = std::make_shared<ImportFlags>();
  importer::Flags& flags = given->import;
  Behaviour behaviour = WithFlags(given, Import);
  behaviour.takes_trailing = true;
  root.Add("import",
           "Add MCP servers to your config. A command, or a source's arguments, may follow --")
      .Text("source", "SOURCE", flags.source,
            "npm:NAME, pypi:NAME, an MCP Registry name, or a file, a URL or - for JSON. With "
            "--repin, a server")
      .Flag("--apply", flags.apply,
            "Change or create the config. Without it, the server is only reviewed and staged")
      .Flag("-y,--yes", flags.yes,
            "Download, apply or repin without confirming. It allows no host or secret")
      .Texts("--tools", "SERVER=A,B", flags.tools, "The tools that may be called")
      .Flag("--all-tools", flags.all_tools,
            "Start the server in a sandbox, and allow each tool that it offers now")
      .Texts("--server", "NAME", flags.servers, "Which of a file's servers (default: all)")
      .Text("--name", "NAME", flags.name, "The server's name in your config")
      .Text("--pin", "VERSION", flags.pin,
            "The package's version (default: the source's, or the latest)")
      .Text("--url", "URL", flags.url, "A remote server's address, alone or in place of the file's")
      .Flag("--oauth", flags.oauth, "Log in to the remote server with OAuth")
      .Texts("--allow-host", "HOST[:PORT]", flags.allow_host, "Add a host to allowed_network")
      .Texts("--allow-path", "FOLDER", flags.allow_path, "Add a folder to allowed_paths")
      .Texts("--allow-env", "NAME[@HOST]", flags.allow_env,
             "Give it your variable: to a remote as its token; with @HOST, as a placeholder")
      .Texts("--env", "NAME=VALUE", flags.env, "Set a variable that is no secret")
      .Flag("--allow-aws", flags.allow_aws,
            "Let it read AWS as a script that names no profile does")
      .Texts("--profile", "NAME", flags.profiles, "Let it read AWS with this profile")
      .Flag("--allow-kubernetes", flags.allow_kubernetes,
            "Let it read Kubernetes with your current context")
      .Texts("--kube-context", "NAME", flags.kube_contexts,
             "Let it read Kubernetes with this context")
      .Text("--registry-source", "package|remote", flags.registry_source,
            "Of a server.json: run it here in a sandbox, or call someone else's host")
      .Text("--package", "NAME", flags.package, "Which of a server.json's packages")
      .Text("--remote", "URL", flags.remote, "Which of a server.json's remotes")
      .Text("--npm-registry", "URL", flags.npm_registry,
            "Where to look up a version (default: as npm does)")
      .Text("--pypi-index", "URL", flags.pypi_index,
            "Where to look up a version (default: as pip does)")
      .Text("--mcp-registry", "URL", flags.mcp_registry,
            "Where to look up a registry name (default: the official one)")
      .Text("--sha256", "HEX", flags.sha256, "Refuse a file with any other hash")
      .Flag("--repin", given->repin,
            "Show tools that changed since they were pinned, and accept them")
      .Does(behaviour);
}

}  // namespace sandy::ctl
