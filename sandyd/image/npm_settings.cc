#include "sandyd/image/npm_settings.h"

#include <array>
#include <cstdlib>
#include <set>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/base/trusted_path.h"
#include "sandyd/jails/host_trust.h"

namespace sandy {
namespace {

constexpr std::array kVariables = {
    "npm_config_registry", "npm_config_proxy", "npm_config_https_proxy",
    "http_proxy",          "https_proxy",      "no_proxy"};

std::string ReadTrusted(const std::string& path) {
  const absl::StatusOr<UniqueFd> file = OpenTrusted(path);
  if (file.ok()) return ReadAll(file->get(), 1 * kMiB).value_or("");
  if (access(path.c_str(), F_OK) == 0) LogIfError(file.status(), "ignoring " + path);
  return "";
}

// Returns the file without its comments and the credentials that name no registry, which the jail
// has no use for. Also collects each `cafile`, because a jail cannot open the file that it names.
std::string ForJail(absl::string_view npmrc, std::set<std::string>& ca_files) {
  std::string kept;
  for (const absl::string_view line : absl::StrSplit(npmrc, absl::ByAnyChar("\r\n"))) {
    const std::pair<absl::string_view, absl::string_view> setting =
        absl::StrSplit(line, absl::MaxSplits('=', 1));
    const absl::string_view key = absl::StripAsciiWhitespace(setting.first);
    if (key.empty() || absl::StrContains("_;#", key[0]) || key == "key" || key == "otp") continue;
    absl::StrAppend(&kept, line, "\n");
    if (key != "cafile") continue;
    const absl::string_view path = absl::StripAsciiWhitespace(setting.second);
    ca_files.emplace(absl::StripSuffix(absl::StripPrefix(path, "\""), "\""));
  }
  return kept;
}

}  // namespace

void AddNpmSettings(const std::string& node_prefix, JailPlan& plan) {
  // In order of rising precedence.
  const std::vector<std::string> files = {"/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc",
                                          node_prefix + "/etc/npmrc", "/root/.npmrc"};
  std::set<std::string> ca_files = {HostCaBundle()};
  for (size_t i = 0; i < files.size(); ++i) {
    plan.AddFile(absl::StrCat("etc/npmrc.d/", i), ForJail(ReadTrusted(files[i]), ca_files));
  }

  for (const char* name : {"NODE_EXTRA_CA_CERTS", "npm_config_cafile", "NPM_CONFIG_CAFILE"}) {
    if (const char* file = std::getenv(name)) ca_files.emplace(file);
  }
  std::string cas;
  for (const std::string& file : ca_files) {
    absl::StrAppend(&cas, ReadFile(file, 1 * kMiB).value_or(""), "\n");
  }
  plan.AddFile("etc/ca.pem", cas);
  plan.spec().add_env("NODE_EXTRA_CA_CERTS=/etc/ca.pem");

  for (const std::string lower : kVariables) {
    for (const std::string& name : {lower, absl::AsciiStrToUpper(lower)}) {
      if (const char* value = std::getenv(name.c_str())) {
        plan.spec().add_env(absl::StrCat(name, "=", value));
      }
    }
  }
}

}  // namespace sandy
