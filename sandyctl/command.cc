#include "sandyctl/command.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include <algorithm>
#include <cstdlib>

#include <CLI/CLI.hpp>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "lib/base/default_socket.h"
#include "lib/base/text.h"
#include "lib/base/version.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

constexpr const char* kFooter =
    "Exit status: 0 success, 1 failure, 2 bad usage or request, 3 refused by config or policy,\n"
    "4 no daemon or no sandbox, 124 timeout, 137 killed or out of memory; otherwise the\n"
    "script's own.";

template <typename Target>
CLI::Option* AddText(CLI::App& app, const std::string& name, const std::string& value_name,
                     Target& target, const std::string& help) {
  return app.add_option(name, target, help)
      ->type_name(value_name)
      ->check([](const std::string& value) { return value.empty() ? "it is empty" : ""; });
}

// The innermost command that the arguments named, and the words that name it.
std::pair<const CLI::App*, std::string> Chosen(const CLI::App& root) {
  const CLI::App* app = &root;
  std::string words = root.get_name();
  const auto is_parsed = [](const CLI::App* sub) { return sub->parsed(); };
  while (!app->get_subcommands(is_parsed).empty()) {
    app = app->get_subcommands(is_parsed).front();
    absl::StrAppend(&words, " ", app->get_name());
  }
  return {app, words};
}

std::string Choices(const CLI::App& app) {
  return absl::StrJoin(app.get_subcommands(nullptr), ", ",
                       [](std::string* out, const CLI::App* sub) { *out += sub->get_name(); });
}

// Runs no destructors, because closing a connection waits for gRPC's threads to end. No command
// buffers its output.
[[noreturn]] void ExitAtOnce(int code) {
#ifdef __SANITIZE_ADDRESS__
  __lsan_do_leak_check();
#endif
  std::quick_exit(code);
}

}  // namespace

Command Command::Add(const std::string& name, const std::string& help) {
  return {*app_.add_subcommand(name, help), behaviours_};
}

Command& Command::Alias(const std::string& name) {
  app_.alias(name);
  return *this;
}

Command& Command::Flag(const std::string& name, bool& target, const std::string& help) {
  app_.add_flag(name, target, help);
  return *this;
}

Command& Command::Text(const std::string& name, const std::string& value_name, std::string& target,
                       const std::string& help) {
  AddText(app_, name, value_name, target, help);
  return *this;
}

Command& Command::RequiredText(const std::string& name, const std::string& value_name,
                               std::string& target, const std::string& help) {
  AddText(app_, name, value_name, target, help)->required();
  return *this;
}

Command& Command::Texts(const std::string& name, const std::string& value_name,
                        std::vector<std::string>& target, const std::string& help) {
  CLI::Option* option = AddText(app_, name, value_name, target, help);
  option->allow_extra_args(option->get_positional());
  return *this;
}

Command& Command::Number(const std::string& name, uint32_t max, uint32_t& target,
                         const std::string& help) {
  // CLI11's own conversion would read "010" as octal.
  const auto parse = [name, max, &target](const std::string& text) {
    if (absl::SimpleAtoi(text, &target) && target <= max) return;
    throw CLI::ValidationError(name,
                               absl::StrCat(Quote(text), " is not a whole number from 0 to ", max));
  };
  app_.add_option_function<std::string>(name, parse, help)->type_name("N");
  return *this;
}

void Command::Does(Behaviour behaviour) { behaviours_[&app_] = std::move(behaviour); }

void RunCommandLine(std::vector<std::string> arguments,
                    const std::function<void(Command&)>& declare) {
  // Arguments after "--" are the script's, so keep them from the parser, which would interpret
  // some.
  const auto dashes = std::ranges::find(arguments, "--");
  const std::vector<std::string> trailing(dashes + (dashes != arguments.end() ? 1 : 0),
                                          arguments.end());
  arguments.erase(dashes, arguments.end());
  // Detected before parsing, so that a usage error is JSON too.
  const bool json = std::ranges::find(arguments, "--json") != arguments.end();

  CLI::App app("Runs scripts and MCP servers in sandboxes, and writes reports with sources.",
               "sandyctl");
  app.require_subcommand(0, 1)->fallthrough();
  // Commands inherit the footer that is set when they are added.
  app.footer("Every command takes --socket PATH, -c FILE and --json.");
  app.set_version_flag("-V,--version", absl::StrCat("sandyctl ", Version()));
  std::string socket;
  AddText(app, "--socket", "PATH", socket,
          absl::StrCat("sandyd's socket (default: $SANDY_SOCKET, then ", kDefaultSocket, ")"));
  std::string config;
  AddText(app, "-c,--config", "FILE", config,
          "The config of MCP servers and reports (default: $SANDY_CONFIG, then ./sandy.json)");
  app.add_flag("--json")->description("Print the result as JSON")->disable_flag_override();
  Command::Behaviours behaviours;
  Command root(app, behaviours);
  declare(root);
  app.footer(kFooter);

  std::string misuse;
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    std::exit(app.exit(request));
  } catch (const CLI::ParseError& error) {
    misuse = Printable(error.what());
  }

  const auto [chosen, words] = Chosen(app);
  const Behaviour& behaviour = behaviours[chosen];
  if (!behaviour.action) {
    absl::StrAppend(&misuse, misuse.empty() ? "" : "; ", "name a command: ", Choices(*chosen));
  } else if (misuse.empty() && !trailing.empty() && !behaviour.takes_trailing) {
    misuse = "this command takes nothing after --";
  }
  const Context context = {client::Daemon(socket), json, trailing, config};
  const absl::StatusOr<int> code =
      misuse.empty()
          ? behaviour.action(context)
          : absl::InvalidArgumentError(absl::StrCat(misuse, ". See `", words, " --help`"));
  ExitAtOnce(code.ok() ? *code : PrintError(code.status(), json, behaviour.reports_as_run));
}

}  // namespace sandy::ctl
