#include "sandyd/image/npm_settings.h"

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <map>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/base/log.h"
#include "sandyd/jails/host_trust.h"

namespace sandy {
namespace {

using Pair = std::pair<absl::string_view, absl::string_view>;

constexpr std::array kVariables = {"npm_config_registry", "npm_config_proxy",
                                   "npm_config_https_proxy"};

// Rewrites root's npmrc files for one jail.
class NpmrcCopier {
 public:
  explicit NpmrcCopier(JailPlan& plan) : plan_(plan) {}

  // Leaves out comments, and the credentials that name no registry, which the jail has no use for.
  std::string ForJail(absl::string_view npmrc) {
    std::string kept;
    for (const absl::string_view line : absl::StrSplit(npmrc, absl::ByAnyChar("\r\n"))) {
      const Pair setting = absl::StrSplit(line, absl::MaxSplits('=', 1));
      const absl::string_view key = absl::StripAsciiWhitespace(setting.first);
      const absl::string_view value = absl::StripSuffix(
          absl::StripPrefix(absl::StripAsciiWhitespace(setting.second), "\""), "\"");
      if (key.empty() || absl::StrContains("_;#", key[0]) || key == "key" || key == "otp") continue;
      if (key == "cafile") {
        ca_files_.insert(absl::StrReplaceAll(value, VariablesIn(value, /*for_jail=*/false)));
      } else if (absl::EndsWith(key, ":certfile") || absl::EndsWith(key, ":keyfile")) {
        absl::StrAppend(&kept, WithVariables(key), "=", CopyFile(value), "\n");
      } else {
        // As in "//host/:_authToken".
        if (absl::StrContains(key, ":_") && !absl::StrContains(value, "${")) {
          plan_.AddSecret(std::string(value));
        }
        absl::StrAppend(&kept, WithVariables(line), "\n");
      }
    }
    return kept;
  }

  const std::set<std::string>& ca_files() const { return ca_files_; }

 private:
  // What to put for each variable of sandyd's environment that `text` names: its value, or its
  // name in the jail. That name has a prefix, so that it means nothing to Node, npm or the loader.
  std::map<std::string, std::string> VariablesIn(absl::string_view text, bool for_jail) {
    std::map<std::string, std::string> found;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const auto [name, value] = Pair(absl::StrSplit(*entry, absl::MaxSplits('=', 1)));
      for (const std::string& use :
           {absl::StrCat("${", name, "}"), absl::StrCat("${", name, "?}")}) {
        if (!absl::StrContains(text, use)) continue;
        found[use] = for_jail ? absl::StrCat("${NPMRC_", name, "}") : std::string(value);
        if (!for_jail || !passed_.emplace(name).second) continue;
        plan_.spec().add_env(absl::StrCat("NPMRC_", *entry));
        plan_.AddSecret(std::string(value));
      }
    }
    return found;
  }

  std::string WithVariables(absl::string_view text) {
    return absl::StrReplaceAll(text, VariablesIn(text, /*for_jail=*/true));
  }

  // Returns the path in the jail. If nothing is there, a builder that fails says so.
  std::string CopyFile(absl::string_view value) {
    const std::string path = absl::StrReplaceAll(value, VariablesIn(value, /*for_jail=*/false));
    const std::string inside = absl::StrCat("etc/npm-tls/", files_++);
    const absl::StatusOr<std::string> pem = ReadTrusted(path);
    LogIfError(pem.status(), "ignoring a certfile or keyfile of root's npmrc");
    if (pem.ok()) plan_.AddFile(inside, *pem);
    return "/" + inside;
  }

  JailPlan& plan_;
  std::set<std::string> ca_files_;
  std::set<std::string> passed_;
  int files_ = 0;
};

}  // namespace

std::set<std::string> AddNpmSettings(const std::string& node_prefix, JailPlan& plan) {
  // In order of rising precedence.
  const std::vector<std::string> files = {"/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc",
                                          node_prefix + "/etc/npmrc", "/root/.npmrc"};
  NpmrcCopier copier(plan);
  for (size_t i = 0; i < files.size(); ++i) {
    plan.AddFile(absl::StrCat("etc/npmrc.d/", i), copier.ForJail(ReadTrustedOrEmpty(files[i])));
  }

  for (const std::string lower : kVariables) {
    for (const std::string& name : {lower, absl::AsciiStrToUpper(lower)}) {
      if (const char* value = std::getenv(name.c_str())) {
        plan.spec().add_env(absl::StrCat(name, "=", value));
      }
    }
  }

  std::set<std::string> ca_files = copier.ca_files();
  for (const char* name : {"NODE_EXTRA_CA_CERTS", "npm_config_cafile", "NPM_CONFIG_CAFILE"}) {
    if (const char* file = std::getenv(name)) ca_files.emplace(file);
  }
  return ca_files;
}

}  // namespace sandy
