#include "client/import/entry.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "client/config/command.h"
#include "client/config/secrets.h"
#include "client/config/values.h"
#include "client/import/names.h"
#include "client/import/pasted.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

namespace sandy::importer {
namespace {

using client::Json;
using client::StringMember;

std::string Replace(const std::string& variable, Draft& draft) {
  config::AddOnce(draft.replacements, variable);
  return Reference(variable);
}

void CopyVariable(const std::string& name, const std::string& value, Draft& draft) {
  const bool is_kept = !ReferencedVariable(value).empty() || !IsWithheld(name, value);
  // A name that is none may be a whole "NAME=secret". It fails to load, with a masked message.
  const std::string own = config::IsVariableName(name) ? VariableName(name) : "X";
  draft.entry["env"][name] = is_kept ? value : Replace(own, draft);
}

// "X-API-Key" of tides gives TIDES_API_KEY, and "DD_API_KEY" stays as it is.
std::string VariableForHeader(const std::string& server, const std::string& header) {
  if (config::IsReferenceName(header) && absl::StrContains(header, '_')) return header;
  const std::string lower = absl::AsciiStrToLower(header);
  return VariableName(absl::StrCat(
      server, " ", lower == "authorization" ? "token" : absl::StripPrefix(lower, "x-")));
}

void CopyHeader(const std::string& name, std::string value, Draft& draft) {
  const bool is_login = absl::EqualsIgnoreCase(name, "Authorization");
  if (IsHeaderWithheld(name, value)) {
    // A template that does not spell out its scheme nearly always means this one.
    const bool is_bare = is_login && SchemeOf(value).empty() && (value.empty() || IsStandIn(value));
    value = (is_bare ? "Bearer " : SchemeOf(value)) +
            Replace(VariableForHeader(StringMember(draft.entry, "name"), name), draft);
  }
  const std::string scheme = SchemeOf(value);
  const std::string token = ReferencedVariable(value.substr(scheme.size()));
  if (is_login && absl::EqualsIgnoreCase(scheme, "Bearer ") && !token.empty() &&
      !draft.entry.contains("auth")) {
    draft.entry["auth"] = BearerAuth(token);
  } else {
    draft.entry["headers"][name] = value;
  }
}

Json OAuthFor(const Launch::OAuth& client, Draft& draft) {
  const std::string server = StringMember(draft.entry, "name");
  Json auth = {{"type", "oauth"}};
  if (IsStandIn(client.client_id) && ReferencedVariable(client.client_id).empty()) {
    auth["client_id"] = Replace(VariableName(server + " client id"), draft);
  } else if (!client.client_id.empty()) {
    auth["client_id"] = client.client_id;
  }
  if (client.has_secret) {
    auth["client_secret"] = Replace(VariableName(server + " client secret"), draft);
  }
  if (!client.scopes.empty()) auth["scopes"] = client.scopes;
  return auth;
}

absl::Status SecretInUrl() {
  return absl::PermissionDeniedError(
      "its URL holds a placeholder or what looks like a secret; give the address with --url URL, "
      "which is written as it is");
}

absl::Status DescribeRemote(const Launch& launch, const Flags& flags, Draft& draft) {
  if (!flags.pin.empty() || !flags.arguments.empty()) {
    return absl::InvalidArgumentError("a remote takes no --pin, and no arguments after --");
  }
  const std::string& url = flags.url.empty() ? launch.url : flags.url;
  if (flags.url.empty() && (IsStandIn(url) || absl::StrContains(url, '{') || UrlHoldsSecret(url))) {
    return SecretInUrl();
  }
  const std::string path = url.substr(0, url.find_first_of("?#"));
  const char* guess = absl::EndsWith(absl::StripSuffix(path, "/"), "/sse") ? "sse" : "http";
  draft.entry["transport"] = launch.transport.empty() ? guess : launch.transport;
  if (!launch.listed_version.value_or("").empty()) draft.entry["version"] = *launch.listed_version;
  draft.entry["url"] = url;

  if (launch.oauth || flags.oauth) {
    Json auth = OAuthFor(launch.oauth.value_or(Launch::OAuth()), draft);
    draft.entry["auth"] = std::move(auth);
  }
  for (const auto& [name, value] : launch.headers) {
    if (flags.oauth && absl::EqualsIgnoreCase(name, "Authorization")) continue;
    CopyHeader(name, value, draft);
  }
  return absl::OkStatus();
}

bool IsTagName(const std::string& version) {
  const auto fits = [](char c) { return absl::ascii_isalnum(c) || c == '-'; };
  return std::ranges::all_of(version, fits) && absl::ascii_isalpha(version[0]);
}

absl::StatusOr<std::string> PinnedVersion(Package package, const std::string& pin,
                                          const FindRelease& find_release, Draft& draft) {
  if (!pin.empty()) package.version = pin;
  if (HasExactVersion(package)) return package.version;
  if (!pin.empty()) return absl::InvalidArgumentError("--pin must be a version such as 1.2.3");
  if (package.version.empty()) package.version = "latest";
  if (package.version != "latest" && (package.is_python || !IsTagName(package.version))) {
    return absl::PermissionDeniedError(
        "its version is a range or a placeholder; name a release with --pin VERSION");
  }
  const absl::StatusOr<Release> release = find_release(package);
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kInvalidArgument, release.status()));
  draft.notes.push_back(absl::StrCat("pinned to ", release->version, ", which is ", package.version,
                                     " at ", release->registry, " today"));
  return release->version;
}

absl::Status UnusableArgument(size_t index) {
  return absl::PermissionDeniedError(absl::StrCat(
      "its argument ", index + 1,
      " is a placeholder, a variable or what looks like a secret. Give the real arguments with "
      "`sandyctl import SOURCE -- ARGS`, which writes them as they are"));
}

// Leaves out an option such as "--api-key KEY", since the server may read a variable in its place.
// Without any other argument, it might do more than was meant.
absl::StatusOr<std::vector<std::string>> CopyArguments(const std::vector<std::string>& given,
                                                       Draft& draft) {
  std::vector<std::string> kept;
  for (size_t i = 0; i < given.size(); ++i) {
    std::pair<std::string, std::string> option = absl::StrSplit(given[i], absl::MaxSplits('=', 1));
    const bool takes_next =
        option.first == given[i] && i + 1 < given.size() && !absl::StartsWith(given[i + 1], "--");
    if (takes_next) option.second = given[i + 1];
    if (absl::StartsWith(option.first, "--") && IsCredentialName(option.first) &&
        !option.second.empty() && IsWithheld(option.first, option.second)) {
      draft.notes.push_back(absl::StrCat(
          Quote(config::MaskSetting(option.first)),
          " and its value are left out; if the server can read it from a variable, add "
          "--allow-env NAME"));
      i += takes_next ? 1 : 0;
      continue;
    }
    if (IsStandIn(given[i]) ||
        FindSecretArgument({kept.empty() ? "" : kept.back(), given[i]}) < 2) {
      return UnusableArgument(i);
    }
    kept.push_back(given[i]);
  }
  return kept;
}

std::vector<std::string> CommandFor(const Package& package, const std::string& version) {
  const std::string spec = absl::StrCat(package.name, "@", version);
  if (!package.is_python) {
    if (package.bin.empty()) return {"npx", "-y", spec};
    return {"npx", "-y", "-p", spec, package.bin};
  }
  if (package.bin.empty()) return {"uvx", spec};
  return {"uvx", "--from", absl::StrCat(package.name, "==", version), package.bin};
}

absl::Status DescribeProcess(const Launch& launch, const Flags& flags,
                             const FindRelease& find_release, Draft& draft) {
  if (!flags.url.empty() || flags.oauth || (!flags.pin.empty() && !launch.package)) {
    return absl::InvalidArgumentError(
        "--url and --oauth are for a remote, and --pin for a package");
  }
  std::vector<std::string> arguments = flags.arguments;
  if (arguments.empty()) {
    ASSIGN_OR_RETURN(arguments, CopyArguments(launch.arguments, draft));
  }
  draft.entry["transport"] = "stdio";
  std::vector<std::string> command = {launch.program};
  if (const std::optional<Package>& package = launch.package) {
    ASSIGN_OR_RETURN(const std::string version,
                     PinnedVersion(*package, flags.pin, find_release, draft));
    if (launch.listed_version && !package->is_python) draft.entry["version"] = version;
    command = CommandFor(*package, version);
  }
  command.insert(command.end(), arguments.begin(), arguments.end());
  draft.entry["command"] = command;
  for (const auto& [name, value] : launch.env) CopyVariable(name, value, draft);
  return absl::OkStatus();
}

// "https://mcp.tides.example/mcp" gives "tides".
std::string NameOfHost(const std::string& url) {
  const std::string host = config::HostOfUrl(url).value_or("");
  const std::vector<std::string> labels = absl::StrSplit(host.substr(0, host.find(':')), '.');
  const std::string& label = labels[labels.size() > 1 ? labels.size() - 2 : 0];
  return !label.empty() && absl::ascii_isalpha(label[0]) ? label : "remote";
}

// "@sea/mcp-server-tides" gives "tides", and "@sea/mcp" gives "sea".
std::string NameOfPackage(const std::string& package) {
  std::string name = package.substr(0, package.find('['));
  for (const std::string& part : {BaseName(name), DirName(name)}) {
    std::vector<std::string> words = WordsOfName(part);
    std::erase_if(words, [](const auto& word) { return word == "mcp" || word == "server"; });
    if (!words.empty()) return absl::StrJoin(words, "-");
  }
  return name;
}

}  // namespace

std::string NameFor(const Launch& launch, const Options& options) {
  if (!options.flags.name.empty()) return options.flags.name;
  std::string name = ServerName(launch.name);
  if (name.empty() && launch.obstacle.ok()) {
    name = ServerName(launch.package        ? NameOfPackage(launch.package->name)
                      : !launch.url.empty() ? NameOfHost(launch.url)
                                            : BaseName(launch.program));
  }
  return name.empty() ? "server" : name;
}

absl::StatusOr<Draft> ToEntry(const Launch& launch, const Options& options,
                              const FindRelease& find_release) {
  RETURN_IF_ERROR(launch.obstacle);
  Draft draft = {.notes = launch.notes};
  draft.entry["name"] = NameFor(launch, options);
  RETURN_IF_ERROR(launch.url.empty() ? DescribeProcess(launch, options.flags, find_release, draft)
                                     : DescribeRemote(launch, options.flags, draft));
  if (!launch.tools.empty()) draft.entry["allowed_tools"] = launch.tools;
  return draft;
}

absl::StatusOr<Draft> WithoutSecrets(const Json& entry) {
  Draft draft;
  draft.entry = entry;
  if (UrlHoldsSecret(StringMember(entry, "url"))) return SecretInUrl();
  const Json auth = entry.value("auth", Json());
  if (UrlHoldsSecret(StringMember(auth, "token_url"))) return SecretInUrl();
  for (const char* key : {"token", "password", "client_secret", "username"}) {
    const std::string value = StringMember(auth, key);
    if (!value.empty() && VariablesIn(value).empty() && IsWithheld(key, value)) {
      return absl::PermissionDeniedError(
          absl::StrCat("auth.", key, ": must be a reference, such as \"${NAME}\""));
    }
  }
  std::vector<std::string> command;
  for (const Json& word : entry.value("command", Json())) {
    command.push_back(word.is_string() ? word.get<std::string>() : "");
  }
  if (const size_t index = FindSecretArgument(command); index < command.size()) {
    return absl::PermissionDeniedError(absl::StrCat(
        "command[", index, "] looks like a secret; pass it in env as a reference instead"));
  }
  // The config refuses a header with a secret, and a reference in a longer value of env.
  const Json env = entry.value("env", Json());
  for (const auto& [name, value] : env.items()) {
    if (!value.is_string() || absl::StrContains(value.get<std::string>(), "${")) continue;
    CopyVariable(name, value.get<std::string>(), draft);
  }
  return draft;
}

Json BearerAuth(const std::string& variable) {
  return {{"type", "bearer"}, {"token", Reference(variable)}};
}

}  // namespace sandy::importer
