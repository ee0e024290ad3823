#include "client/import/package_settings.h"

#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "client/approvals/readings.h"
#include "client/credentials/aws_config.h"
#include "lib/base/text.h"

namespace sandy::importer {
namespace {

using client::Environment;
using client::IniSection;

std::string FirstSet(std::initializer_list<std::string> values) {
  for (const std::string& value : values) {
    if (!value.empty()) return value;
  }
  return "";
}

// Moves any user name and password out of the URL, so that no message can show them.
Download BaseAt(std::string url, const std::string& ca_file) {
  Download base = {.ca_file = ca_file};
  const size_t start = std::min(url.find("://"), url.size()) + 3;
  const size_t at = url.substr(0, url.find('/', start)).rfind('@');
  if (at != std::string::npos && at >= start) {
    const std::string login = approvals::PercentDecoded(url.substr(start, at - start));
    base.authorization =
        "Basic " + absl::Base64Escape(absl::StrContains(login, ':') ? login : login + ":");
    url.erase(start, at + 1 - start);
  }
  base.url = absl::StrCat(absl::StripSuffix(url, "/"), "/");
  return base;
}

// An npmrc has no sections, and its keys can hold ":".
absl::Status ReadNpmrc(const std::string& path, const Environment& environment,
                       IniSection& settings) {
  ASSIGN_OR_RETURN(const std::optional<std::string> text, client::ReadSettingsFile(path));
  if (!text) return absl::OkStatus();
  std::map<std::string, std::string> references;
  for (const auto& [name, value] : environment) references[absl::StrCat("${", name, "}")] = value;
  for (const absl::string_view line : absl::StrSplit(*text, absl::ByAnyChar("\r\n"))) {
    const std::pair<absl::string_view, absl::string_view> setting =
        absl::StrSplit(line, absl::MaxSplits('=', 1));
    const absl::string_view value = absl::StripAsciiWhitespace(setting.second);
    settings[std::string(absl::StripAsciiWhitespace(setting.first))] =
        absl::StrReplaceAll(absl::StripSuffix(absl::StripPrefix(value, "\""), "\""), references);
  }
  return absl::OkStatus();
}

absl::StatusOr<IniSection> ReadNpmSettings(const Environment& environment) {
  IniSection given;
  for (const auto& [name, value] : environment) {
    constexpr absl::string_view kPrefix = "npm_config_";
    if (!absl::StartsWithIgnoreCase(name, kPrefix) || value.empty()) continue;
    given[absl::AsciiStrToLower(name.substr(kPrefix.size()))] = value;
  }
  const std::string own = FirstSet({client::Variable(given, "userconfig"), "~/.npmrc"});
  IniSection settings;
  // In order of rising precedence.
  for (const std::string& path :
       std::vector<std::string>{"/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", own}) {
    // Only root may be able to read the host's.
    const absl::Status read =
        ReadNpmrc(client::ExpandHome(environment, path), environment, settings);
    if (path == own) RETURN_IF_ERROR(read);
  }
  given.merge(settings);
  return given;
}

// npm keeps credentials under the registry's address without its scheme, or under a parent of that.
std::string NpmAuthorization(const IniSection& settings, absl::string_view url) {
  url.remove_prefix(std::min(url.find("//"), url.size()));
  while (url.size() > 2) {
    const std::string token = client::Variable(settings, absl::StrCat(url, ":_authToken"));
    if (!token.empty()) return "Bearer " + token;
    const std::string login = client::Variable(settings, absl::StrCat(url, ":_auth"));
    if (!login.empty()) return "Basic " + login;
    url = url.substr(0, url.rfind('/', url.size() - 2) + 1);
  }
  return "";
}

absl::Status ReadPipConf(const std::string& path, IniSection& settings) {
  const absl::StatusOr<std::optional<std::string>> text = client::ReadSettingsFile(path);
  if (!text.ok() || !*text) return absl::OkStatus();  // pip, too, skips what it cannot open.
  absl::StatusOr<std::map<std::string, IniSection>> sections = client::ParseIni(**text);
  RETURN_IF_ERROR(Annotate(sections.status(), Printable(path)));
  for (const char* section : {"global", "install"}) {
    for (const auto& [key, value] : (*sections)[section]) {
      settings[absl::StrReplaceAll(key, {{"_", "-"}})] =
          std::string(absl::StripAsciiWhitespace(value));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Download> NpmRegistryFor(const std::string& package, const std::string& flag,
                                        const Environment& environment) {
  ASSIGN_OR_RETURN(const IniSection settings, ReadNpmSettings(environment));
  const std::string scope = package.substr(0, package.find('/'));
  Download base = BaseAt(FirstSet({flag, client::Variable(settings, scope + ":registry"),
                                   client::Variable(settings, "registry"), kPublicNpm}),
                         client::ExpandHome(environment, client::Variable(settings, "cafile")));
  if (base.authorization.empty()) base.authorization = NpmAuthorization(settings, base.url);
  return base;
}

absl::StatusOr<Download> PypiIndex(const std::string& flag, const Environment& environment) {
  const std::string own = FirstSet({client::Variable(environment, "XDG_CONFIG_HOME"), "~/.config"});
  IniSection settings;
  // In order of rising precedence.
  for (const std::string& path : std::vector<std::string>{
           "/etc/xdg/pip/pip.conf", "/etc/pip.conf", "~/.pip/pip.conf", own + "/pip/pip.conf",
           client::Variable(environment, "PIP_CONFIG_FILE")}) {
    RETURN_IF_ERROR(ReadPipConf(client::ExpandHome(environment, path), settings));
  }
  return BaseAt(
      FirstSet({flag, client::Variable(environment, "PIP_INDEX_URL"),
                client::Variable(environment, "UV_DEFAULT_INDEX"),
                client::Variable(settings, "index-url"), kPublicPypi}),
      FirstSet({client::Variable(environment, "PIP_CERT"), client::Variable(settings, "cert")}));
}

}  // namespace sandy::importer
