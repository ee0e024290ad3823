#include "client/import/options.h"

#include <algorithm>
#include <filesystem>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "client/config/command.h"
#include "client/config/manifest.h"
#include "client/config/values.h"
#include "lib/base/text.h"
#include "policy/pypi.h"

namespace sandy::importer {
namespace {

using config::AddOnce;
using Halves = std::pair<std::string, std::string>;

absl::Status Misuse(absl::string_view flag, absl::string_view value, absl::string_view rule) {
  return absl::InvalidArgumentError(absl::StrCat(flag, " ", Quote(value), " ", rule));
}

absl::Status CheckWords(const Flags& flags) {
  if (!flags.sha256.empty() &&
      (flags.sha256.size() != 64 || !std::ranges::all_of(flags.sha256, absl::ascii_isxdigit))) {
    return Misuse("--sha256", flags.sha256, "must be 64 hexadecimal digits");
  }
  if (!flags.pin.empty() && !config::IsExactVersion(flags.pin) &&
      policy::NormalPypiVersion(flags.pin).empty()) {
    return Misuse("--pin", flags.pin, "must be an exact version, such as 1.2.3");
  }
  if (!flags.name.empty() && !config::IsServerName(flags.name)) {
    return Misuse("--name", flags.name,
                  "must be a lower-case letter and then up to 63 lower-case letters, digits and -");
  }
  if (const auto host = config::HostOfUrl(flags.url); !flags.url.empty() && !host.ok()) {
    return absl::InvalidArgumentError("--url " + Message(host.status()));
  }
  for (const auto* list :
       {&flags.tools, &flags.env, &flags.arguments, &flags.profiles, &flags.kube_contexts}) {
    if (std::ranges::all_of(*list, [](const auto& word) { return word == ToValidUtf8(word); })) {
      continue;
    }
    return absl::InvalidArgumentError("each name, value and argument must be UTF-8");
  }
  return absl::OkStatus();
}

absl::Status ParseChoice(const Flags& flags, Options& options) {
  options.kind = flags.registry_source;
  if (!options.kind.empty() && options.kind != "package" && options.kind != "remote") {
    return Misuse("--registry-source", options.kind, "must be package or remote");
  }
  const bool package = options.kind == "package" || !flags.package.empty() || !flags.pin.empty();
  const bool remote = options.kind == "remote" || !flags.remote.empty();
  if (package && remote) {
    return absl::InvalidArgumentError(
        "these flags choose both a package and a remote; --package and --pin go with "
        "--registry-source package, and --remote with --registry-source remote");
  }
  options.kind = package ? "package" : remote ? "remote" : "";
  options.choice = package ? flags.package : flags.remote;
  return absl::OkStatus();
}

absl::Status ParseTools(const std::string& text, Options& options) {
  constexpr absl::string_view kRule = "must be SERVER=TOOL,TOOL, with ; between servers";
  const std::vector<std::string> groups = absl::StrSplit(text, ';', absl::SkipWhitespace());
  if (groups.empty()) return Misuse("--tools", text, kRule);
  for (const std::string& group : groups) {
    const auto [server, list] = absl::StrContains(group, '=')
                                    ? Halves(absl::StrSplit(group, absl::MaxSplits('=', 1)))
                                    : Halves("", group);
    const std::vector<std::string> tools = SplitTools(list);
    if (tools.empty() || absl::StrContains(list, '=')) return Misuse("--tools", text, kRule);
    if (absl::StrContains(list, '*')) {
      return Misuse("--tools", text, "must name each tool, with no *; or use --all-tools");
    }
    std::vector<std::string>& all = options.tools[std::string(absl::StripAsciiWhitespace(server))];
    for (const std::string& tool : tools) AddOnce(all, tool);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> AllowHost(absl::string_view flag, const std::string& text,
                                      Options& options) {
  absl::StatusOr<std::string> host = config::ParseHost(text);
  if (!host.ok()) return Misuse(flag, text, host.status().message());
  AddOnce(options.hosts, *host);
  return host;
}

// These errors do not quote the argument, as the user may have typed the secret itself by mistake.
absl::Status AllowVariable(const std::string& text, Options& options) {
  const auto [name, host] = Halves(absl::StrSplit(text, absl::MaxSplits('@', 1)));
  if (!config::IsReferenceName(name)) {
    return absl::InvalidArgumentError(
        "--allow-env takes NAME or NAME@HOST, where NAME has capitals, digits and _: the name of a "
        "variable, and not its value");
  }
  std::vector<std::string>& hosts = options.variables[name];
  if (name == text) return absl::OkStatus();
  ASSIGN_OR_RETURN(std::string bound, AllowHost("the host of --allow-env", host, options));
  AddOnce(hosts, std::move(bound));
  return absl::OkStatus();
}

absl::Status AllowPath(const std::string& text, Options& options) {
  std::error_code error;
  std::string path = std::filesystem::absolute(text, error).lexically_normal();
  if (path.size() > 1 && path.back() == '/') path.pop_back();
  if (!std::filesystem::is_directory(path, error) || path != ToValidUtf8(path)) {
    return Misuse("--allow-path", text, "must be a folder that exists, with a name in UTF-8");
  }
  AddOnce(options.paths, std::move(path));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Options> Options::Parse(const Flags& flags) {
  Options options = {.flags = flags};
  RETURN_IF_ERROR(CheckWords(flags));
  if (flags.source.empty()) options.command = std::exchange(options.flags.arguments, {});
  RETURN_IF_ERROR(ParseChoice(flags, options));
  for (const std::string& text : flags.allow_path) RETURN_IF_ERROR(AllowPath(text, options));
  for (const std::string& text : flags.tools) RETURN_IF_ERROR(ParseTools(text, options));
  for (const std::string& text : flags.allow_host) {
    RETURN_IF_ERROR(AllowHost("--allow-host", text, options).status());
  }
  if (!flags.url.empty()) AddOnce(options.hosts, *config::HostOfUrl(flags.url));
  for (const std::string& text : flags.allow_env) RETURN_IF_ERROR(AllowVariable(text, options));
  for (const std::string& text : flags.env) {
    const auto [name, value] = Halves(absl::StrSplit(text, absl::MaxSplits('=', 1)));
    if (name.empty() || name == text) return absl::InvalidArgumentError("--env takes NAME=VALUE");
    options.env[name] = value;
  }
  return options;
}

std::vector<std::string> SplitTools(absl::string_view list) {
  std::vector<std::string> tools;
  for (const absl::string_view tool :
       absl::StrSplit(list, absl::ByAnyChar(", \t\r\n"), absl::SkipEmpty())) {
    AddOnce(tools, std::string(tool));
  }
  return tools;
}

}  // namespace sandy::importer
