#include "client/import/command_line.h"

#include <algorithm>
#include <array>
#include <deque>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "client/config/secrets.h"
#include "client/config/values.h"
#include "client/credentials/helper.h"
#include "client/import/pasted.h"
#include "client/import/source.h"
#include "lib/base/text.h"
#include "policy/packages.h"
#include "policy/pypi.h"

namespace sandy::importer {
namespace {

using config::Contains;
using Unread = std::deque<std::string>;  // The words that are left of a command line.
using Setting = Settings::value_type;

std::string TakeWord(Unread& line) {
  if (line.empty()) return "";
  std::string word = std::move(line.front());
  line.pop_front();
  return word;
}

bool StartsWithOption(const Unread& line) {
  return !line.empty() && absl::StartsWith(line[0], "-");
}

// Takes "--name=value", "--name", or "--name value" if the name is one of `valued`.
Setting TakeOption(Unread& line, const std::vector<std::string>& valued) {
  const std::string word = TakeWord(line);
  if (Contains(valued, word)) return {word, TakeWord(line)};
  return absl::StrSplit(word, absl::MaxSplits('=', 1));
}

absl::Status UnknownOption(absl::string_view program, const std::string& option) {
  return absl::PermissionDeniedError(absl::StrCat("Sandy cannot follow ", program, "'s option ",
                                                  Quote(config::MaskSetting(option)),
                                                  "; remove it if the server can do without"));
}

bool IsAssignment(const std::string& word) {
  const size_t equals = word.find('=');
  return equals != std::string::npos && config::IsVariableName(word.substr(0, equals));
}

void AddSetting(const std::string& text, char separator, Settings& settings) {
  const Setting split = absl::StrSplit(text, absl::MaxSplits(separator, 1));
  settings.emplace_back(absl::StripAsciiWhitespace(split.first),
                        absl::StripAsciiWhitespace(split.second));
}

absl::Status AddHeaderLine(const std::string& text, Launch& launch) {
  // Without a colon, a secret would be taken for the name.
  if (!absl::StrContains(text, ':')) {
    return absl::PermissionDeniedError("a header must be written as \"Name: value\"");
  }
  AddSetting(text, ':', launch.headers);
  return absl::OkStatus();
}

// "C:\nodejs\npx.cmd" gives "npx".
std::string ProgramName(absl::string_view path) {
  const std::string lower = absl::AsciiStrToLower(path.substr(path.find_last_of("/\\") + 1));
  return std::string(absl::StripSuffix(absl::StripSuffix(lower, ".exe"), ".cmd"));
}

absl::Status SplitFirstWord(Unread& line) {
  const auto words = client::SplitCommand(TakeWord(line));
  if (!words.ok()) {
    return absl::PermissionDeniedError("its command cannot be read: " + Message(words.status()));
  }
  line.insert(line.begin(), words->begin(), words->end());
  return absl::OkStatus();
}

// Whether it is a whole command line, rather than a path with a space in it.
bool HasSeveralWords(const std::string& word) {
  const size_t space = word.find(' ');
  return space != std::string::npos &&
         (word.find_first_of("/\\") > space || absl::StrContains(word, " -"));
}

// Drops what only starts the next word: variables, `env`, `wsl` and `cmd /c`.
absl::Status DropWrappers(Unread& line, Launch& launch) {
  for (bool may_split = true; !line.empty();) {
    const std::string program = ProgramName(line[0]);
    if (IsAssignment(line[0]) && (line.size() > 1 || !may_split)) {
      AddSetting(TakeWord(line), '=', launch.env);
    } else if (may_split && HasSeveralWords(line[0])) {
      RETURN_IF_ERROR(SplitFirstWord(line));
      may_split = false;
    } else if (program == "env" || program == "wsl") {
      line.pop_front();
    } else if (program == "cmd") {
      line.pop_front();
      while (!line.empty() && line[0].size() == 2 && line[0][0] == '/') line.pop_front();
    } else {
      break;
    }
  }
  return absl::OkStatus();
}

absl::Status ReadAddOption(Unread& line, Launch& launch) {
  const auto [option, value] =
      TakeOption(line, {"-s", "--scope", "-t", "--transport", "-e", "--env", "-H", "--header",
                        "--url", "--client-id", "--callback-port", "--bearer-token-env-var"});
  if (option == "-H" || option == "--header") return AddHeaderLine(value, launch);
  if (option == "-t" || option == "--transport") {
    launch.transport = value == "sse" ? "sse" : "http";
  } else if ((option == "-e" || option == "--env") && IsAssignment(value)) {
    AddSetting(value, '=', launch.env);
  } else if (option == "--url") {
    launch.url = value;
  } else if (option == "--bearer-token-env-var") {
    launch.headers.emplace_back("Authorization", "Bearer " + Reference(value));
  } else if (option == "--client-id" || option == "--client-secret") {
    if (!launch.oauth) launch.oauth.emplace();
    launch.oauth->has_secret |= option == "--client-secret";
    if (option == "--client-id") launch.oauth->client_id = value;
  } else if (!Contains({"-s", "--scope", "--callback-port", "--trust"}, option)) {
    return UnknownOption("mcp add", option);
  }
  return absl::OkStatus();
}

// Reads `claude mcp add`, and the like of Codex and Gemini. It leaves the server's own command.
absl::Status ReadAddCommand(Unread& line, Launch& launch) {
  line.erase(line.begin(), line.begin() + 3);
  while (!line.empty() && line[0] != "--") {
    if (StartsWithOption(line)) {
      RETURN_IF_ERROR(ReadAddOption(line, launch));
    } else if (IsAssignment(line[0])) {
      AddSetting(TakeWord(line), '=', launch.env);
    } else if (IsUrl(line[0])) {
      launch.url = TakeWord(line);
    } else if (launch.name.empty()) {
      launch.name = TakeWord(line);
    } else {
      return absl::OkStatus();
    }
  }
  TakeWord(line);
  return absl::OkStatus();
}

// Takes the words that name a program which downloads a package and runs it. Gives whether that is
// a Python package, or nothing if this is no such program.
std::optional<bool> TakeRunner(Unread& line) {
  constexpr auto kRunners =
      std::to_array<std::pair<absl::string_view, bool>>({{"npx", false},
                                                         {"bunx", false},
                                                         {"pnpx", false},
                                                         {"npm exec", false},
                                                         {"pnpm dlx", false},
                                                         {"yarn dlx", false},
                                                         {"bun x", false},
                                                         {"uvx", true},
                                                         {"uv tool run", true},
                                                         {"pipx run", true}});
  for (const auto& [runner, is_python] : kRunners) {
    const std::vector<std::string> words = absl::StrSplit(runner, ' ');
    if (line.size() < words.size() || ProgramName(line[0]) != words[0] ||
        !std::equal(words.begin() + 1, words.end(), line.begin() + 1)) {
      continue;
    }
    line.erase(line.begin(), line.begin() + std::ssize(words));
    return is_python;
  }
  return std::nullopt;
}

absl::Status ReadRunnerArguments(Unread& line, bool is_python, Launch& launch) {
  const std::vector<std::string> naming = is_python ? std::vector<std::string>{"--from", "--spec"}
                                                    : std::vector<std::string>{"-p", "--package"};
  std::string named;
  while (StartsWithOption(line)) {
    const auto [option, value] =
        TakeOption(line, {"-p", "--package", "--from", "--spec", "--python"});
    if (Contains(naming, option) && named.empty()) {
      named = value;
    } else if (is_python && (option == "-p" || option == "--python")) {
      launch.notes.emplace_back("--python is left out: a server runs on the host's python3");
    } else if (!Contains({"--", "-y", "--yes", "-q", "--quiet", "--silent", "--bun", "--isolated",
                          "--no-cache", "--no-progress", "--refresh", "--native-tls",
                          "--prefer-online", "--prefer-offline", "--ignore-scripts"},
                         option)) {
      return UnknownOption(is_python ? "uvx" : "npx", option);
    }
  }
  const std::string first = TakeWord(line);
  if (first.empty()) return absl::PermissionDeniedError("its command names nothing to run");
  launch.package = ParsePackage(named.empty() ? first : named, is_python);
  if (!launch.package) {
    return absl::PermissionDeniedError(
        absl::StrCat("its command names no package on ", is_python ? "PyPI" : "npm",
                     "; a URL, a Git repository or a folder cannot be pinned"));
  }
  if (!named.empty()) launch.package->bin = std::string(absl::StripSuffix(first, ".exe"));
  return absl::OkStatus();
}

// mcp-remote fills in its headers from its own environment. A secret stays behind its reference.
void FillInHeaders(Launch& launch) {
  Settings values;
  for (const auto& [name, value] : launch.env) {
    const bool is_hidden = VariablesIn(value).empty() && IsWithheld(name, value);
    // If the variable holds the scheme too, the token alone needs a variable with another name.
    const std::string scheme = SchemeOf(value);
    const std::string hidden = scheme.empty() ? Reference(name) : scheme + "<token>";
    values.emplace_back(Reference(name), is_hidden ? hidden : value);
  }
  for (auto& header : launch.headers) header.second = absl::StrReplaceAll(header.second, values);
  launch.env.clear();
}

absl::Status ReadProxyOption(Unread& line, Launch& launch) {
  const auto [option, value] =
      TakeOption(line, {"--header", "--transport", "--ignore-tool", "--host", "--auth-timeout",
                        "--callback-path", "--static-oauth-client-info"});
  if (option == "--header") return AddHeaderLine(value, launch);
  if (option == "--transport") {
    if (value != "http-first") launch.transport = absl::StartsWith(value, "sse") ? "sse" : "http";
  } else if (option == "--ignore-tool") {
    launch.hidden_tools.push_back(value);
  } else if (option == "--static-oauth-client-info") {
    const client::Json info = client::ParseJson(value);
    launch.oauth = {client::StringMember(info, "client_id"), info.contains("client_secret")};
  } else if (!Contains({"--host", "--auth-timeout", "--callback-path", "--allow-http", "--debug",
                        "--silent", "--enable-proxy"},
                       option)) {
    return UnknownOption("mcp-remote", option);
  }
  return absl::OkStatus();
}

// mcp-remote only connects an editor to a remote server, which Sandy does by itself.
absl::Status ReadProxyArguments(Unread& line, Launch& launch) {
  launch.package.reset();
  while (!line.empty()) {
    if (StartsWithOption(line)) {
      RETURN_IF_ERROR(ReadProxyOption(line, launch));
    } else if (std::string word = TakeWord(line); launch.url.empty()) {
      launch.url = std::move(word);  // A second one is the port for its own login.
    }
  }
  FillInHeaders(launch);
  return launch.url.empty() ? absl::PermissionDeniedError("mcp-remote is given no URL")
                            : absl::OkStatus();
}

absl::Status ReadProgram(Unread& line, Launch& launch) {
  const std::string program = ProgramName(line[0]);
  if (Contains({"docker", "podman", "nerdctl", "finch"}, program)) {
    return absl::PermissionDeniedError(
        "it runs a container image, which Sandy cannot host; use the vendor's npx or uvx command, "
        "or its remote URL");
  }
  if (Contains({"uv", "poetry", "npm", "pnpm", "yarn"}, program)) {
    return absl::PermissionDeniedError(
        "it runs a source checkout; use the vendor's npx or uvx command for a published package");
  }
  if (program == "sandy-mcp") return absl::PermissionDeniedError("it is Sandy itself");
  if (IsStandIn(line[0]) || FindSecretArgument({line[0]}) == 0) {
    return absl::PermissionDeniedError(
        "its program looks like a placeholder or a secret; write the program's path there");
  }
  const std::string path = TakeWord(line);
  launch.program = program == "node" ? program : path;
  return absl::OkStatus();
}

}  // namespace

std::optional<Package> ParsePackage(absl::string_view spec, bool is_python) {
  const size_t end = std::min(spec.find_first_of(is_python ? "@=<>~!" : "@", 1), spec.size());
  absl::string_view version = spec.substr(end);
  if (!absl::ConsumePrefix(&version, "==")) absl::ConsumePrefix(&version, "@");
  Package package = {is_python, std::string(absl::StripAsciiWhitespace(spec.substr(0, end))),
                     std::string(absl::StripAsciiWhitespace(version))};
  const bool is_name =
      is_python ? policy::PypiPackage::Parse(absl::StrCat("pypi:", package.name, "@1")).has_value()
                : policy::IsPackageName(package.name);
  if (!is_name || version.find_first_of(":/") != absl::string_view::npos) return std::nullopt;
  return package;
}

absl::Status ReadCommandLine(const std::vector<std::string>& command, Launch& launch) {
  Unread line(command.begin(), command.end());
  RETURN_IF_ERROR(DropWrappers(line, launch));
  if (line.size() > 2 && line[1] == "mcp" && line[2] == "add") {
    RETURN_IF_ERROR(ReadAddCommand(line, launch));
    if (!launch.url.empty()) return absl::OkStatus();
    RETURN_IF_ERROR(DropWrappers(line, launch));
  }
  if (line.empty() || line[0].empty()) return absl::PermissionDeniedError("its command is empty");

  const std::optional<bool> is_python = TakeRunner(line);
  RETURN_IF_ERROR(is_python ? ReadRunnerArguments(line, *is_python, launch)
                            : ReadProgram(line, launch));
  if (is_python == false && launch.package->name == "mcp-remote") {
    return ReadProxyArguments(line, launch);
  }
  launch.arguments.assign(line.begin(), line.end());
  return absl::OkStatus();
}

}  // namespace sandy::importer
