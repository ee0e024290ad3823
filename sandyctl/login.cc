#include "sandyctl/login.h"

#include <unistd.h>

#include <memory>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "client/config/headers.h"
#include "client/config/values.h"
#include "client/import/pasted.h"
#include "client/import/terminal.h"
#include "lib/base/text.h"
#include "sandyctl/commands.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

struct LoginFlags {
  std::string server;
  bool device = false;
  std::vector<std::string> hosts;
};

absl::Status ConfirmRecipient(const oauth::Settings& settings,
                              const std::vector<std::string>& hosts, const oauth::Url& url) {
  std::vector<std::string> variables = importer::VariablesIn(settings.client_id);
  if (!settings.secret_variable.empty()) variables.push_back(settings.secret_variable);
  if (variables.empty() || config::Contains(hosts, url.at.host)) return absl::OkStatus();
  const std::string sending = absl::StrCat("your $", absl::StrJoin(variables, " and $"), " to ",
                                           importer::Visible(url.Origin()));
  if (importer::Confirm(importer::AskOnTerminal(), "Send " + sending + "?"))
    return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat("it would send ", sending,
                                                  "; if you expect that, add --allow-host ",
                                                  ShellQuote(url.at.host)));
}

absl::StatusOr<config::ServerConfig> FindRemoteServer(const Context& context,
                                                      const std::string& name) {
  ASSIGN_OR_RETURN(const config::Config config, config::FindAndLoad(context.config));
  std::vector<std::string> remotes;
  for (const config::ServerConfig& server : config.servers) {
    if (server.url.empty()) continue;
    if (server.name == name) return server;
    remotes.push_back(server.name);
  }
  return absl::InvalidArgumentError(
      absl::StrCat(Printable(config.manifest_path), " has no remote server named ", Quote(name),
                   remotes.empty() ? "" : "; it has: ", absl::StrJoin(remotes, ", ")));
}

absl::StatusOr<int> LogInToServer(const Context& context, const LoginFlags& flags) {
  ASSIGN_OR_RETURN(const config::ServerConfig server, FindRemoteServer(context, flags.server));
  if (!server.oauth) {
    return absl::InvalidArgumentError(
        server.name + R"( does not use OAuth; if it should, give it "auth": {"type": "oauth"})");
  }
  ASSIGN_OR_RETURN(const oauth::LoginSummary done,
                   LogInOnTerminal(server, flags.device, flags.hosts));
  if (context.json) {
    return FinishJson({{"server", server.name},
                       {"provider", done.provider},
                       {"scope", done.scope},
                       {"renews", done.renews}});
  }
  return Finish(absl::StrCat(
      "Logged in to ", server.name, " through ", done.provider, ".\n",
      done.renews ? "" : "It gave no refresh token, so log in again when the token expires.\n"));
}

absl::StatusOr<int> LogOutOfServer(const Context& context, const LoginFlags& flags) {
  ASSIGN_OR_RETURN(const config::ServerConfig server, FindRemoteServer(context, flags.server));
  ASSIGN_OR_RETURN(const oauth::LogoutSummary done,
                   oauth::LogOut(server.url, client::CurrentEnvironment()));
  for (const std::string& reason : done.not_revoked) {
    Note("warning: the tokens are deleted, but may stay valid until they expire: " + reason);
  }
  if (context.json) {
    return FinishJson({{"server", server.name},
                       {"removed", done.removed},
                       {"revoked", done.removed - done.not_revoked.size()}});
  }
  return Finish(absl::StrCat(done.removed > 0 ? "Logged out of " : "You were not logged in to ",
                             server.name, ".\n"));
}

}  // namespace

absl::StatusOr<oauth::LoginSummary> LogInOnTerminal(const config::ServerConfig& server,
                                                    bool use_device_code,
                                                    const std::vector<std::string>& hosts) {
  const client::Environment environment = client::CurrentEnvironment();
  oauth::LoginRequest request = {.url = server.url,
                                 .sse = server.transport == "sse",
                                 .settings = *server.oauth,
                                 .use_device_code = use_device_code,
                                 .input = STDIN_FILENO,
                                 .say = [](const std::string& line) { Note(line); }};
  request.confirm_recipient = [&](const oauth::Url& url) {
    return ConfirmRecipient(*server.oauth, hosts, url);
  };
  ASSIGN_OR_RETURN(request.client_id,
                   config::Expand(request.settings.client_id, "auth.client_id", environment));
  if (const std::string& secret = request.settings.secret_variable; !secret.empty()) {
    RETURN_IF_ERROR(config::Resolve(secret, "auth.client_secret", environment).status());
  }
  absl::StatusOr<oauth::LoginSummary> done = oauth::LogIn(request, environment);
  RETURN_IF_ERROR(Annotate(done.status(), "cannot log in to " + server.name));
  return done;
}

void AddLoginCommands(Command& root) {
  const auto flags = std::make_shared<LoginFlags>();
  constexpr const char* kServerHelp = "The server's name in the manifest";
  root.Add("login", "Log in to a remote MCP server that uses OAuth")
      .RequiredText("server", "SERVER", flags->server, kServerHelp)
      .Flag("--device", flags->device, "Enter a code on the provider's page, if it offers that")
      .Texts("--allow-host", "HOST", flags->hosts,
             "Let this host have the client's secret, without asking")
      .Does(WithFlags(flags, LogInToServer));
  root.Add("logout", "Revoke and delete your OAuth tokens for a remote MCP server")
      .RequiredText("server", "SERVER", flags->server, kServerHelp)
      .Does(WithFlags(flags, LogOutOfServer));
}

}  // namespace sandy::ctl
