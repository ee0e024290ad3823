#include "sandyd/image/npm_settings.h"

#include <algorithm>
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

constexpr std::array kKeys = {"registry",   "proxy", "https-proxy", "noproxy",
                              "strict-ssl", "ca",    "ca[]"};
constexpr std::array kVariables = {
    "npm_config_registry", "npm_config_proxy", "npm_config_https_proxy",
    "http_proxy",          "https_proxy",      "no_proxy"};

bool IsAboutTheRegistry(const std::string& key) {
  // "@scope:registry", and "//host/:_authToken".
  return std::ranges::find(kKeys, key) != kKeys.end() || absl::EndsWith(key, ":registry") ||
         absl::StartsWith(key, "//");
}

std::string ReadTrusted(const std::string& path) {
  const absl::StatusOr<UniqueFd> file = OpenTrusted(path);
  if (file.ok()) return ReadAll(file->get(), 1 * kMiB).value_or("");
  if (access(path.c_str(), F_OK) == 0) LogIfError(file.status(), "ignoring " + path);
  return "";
}

}  // namespace

void AddNpmSettings(const std::string& node_prefix, JailPlan& plan) {
  // As in npm, a later line wins.
  const std::vector<std::string> files = {"/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc",
                                          node_prefix + "/etc/npmrc", "/root/.npmrc"};
  std::string npmrc;
  std::vector<std::string> ca_files = {HostCaBundle()};
  for (const std::string& file : files) {
    const std::string text = ReadTrusted(file);
    for (const absl::string_view line : absl::StrSplit(text, '\n')) {
      std::pair<std::string, std::string> setting = absl::StrSplit(line, absl::MaxSplits('=', 1));
      auto& [key, value] = setting;
      absl::StripAsciiWhitespace(&key);
      absl::StripAsciiWhitespace(&value);
      if (IsAboutTheRegistry(key)) absl::StrAppend(&npmrc, line, "\n");
      if (key == "cafile") {
        ca_files.emplace_back(absl::StripSuffix(absl::StripPrefix(value, "\""), "\""));
      }
    }
  }
  plan.AddFile("etc/npmrc", npmrc);  // The global file, for a Node whose prefix is /.

  for (const char* name : {"NODE_EXTRA_CA_CERTS", "npm_config_cafile", "NPM_CONFIG_CAFILE"}) {
    if (const char* file = std::getenv(name)) ca_files.emplace_back(file);
  }
  std::string cas;
  for (const std::string& file : std::set<std::string>(ca_files.begin(), ca_files.end())) {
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
