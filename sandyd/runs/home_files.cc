#include "sandyd/runs/home_files.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include "lib/base/reserved.h"
#include "lib/base/sandbox_layout.h"
#include "lib/base/text.h"

namespace sandy {
namespace {

using Account = RunAccess::Account;

std::string SettingsOf(const Account& account) {
  return absl::StrCat("region = ", account.region.name.str(), "\n",
                      account.variant.fips() ? "use_fips_endpoint = true\n" : "",
                      account.variant.dual_stack() ? "use_dualstack_endpoint = true\n" : "");
}

// Whether the SDK for JavaScript accepts `name` in ordinary section headers. It skips "[profile
// NAME]" if the name has any other character, and skips a section of .aws/credentials whose name is
// two words. It accepts any name in the form "[profile.NAME]".
bool IsPlainName(const std::string& name) {
  return std::ranges::all_of(
      name, [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("_-@+.%:/", c); });
}

void AddProfiles(const std::vector<Account>& accounts, guest::Job& job) {
  std::string config;
  std::string for_javascript;
  std::string credentials;
  const auto add = [&](const std::string& name, const Account& account) {
    const gateway::Credentials& placeholder = account.identity.placeholder();
    const std::string keys =
        absl::StrCat("aws_access_key_id = ", placeholder.access_key_id(),
                     "\naws_secret_access_key = ", placeholder.secret_access_key(),
                     "\naws_session_token = ", placeholder.session_token(), "\n");
    if (IsPlainName(name)) {
      absl::StrAppend(&config, name == "default" ? "[" : "[profile ", name, "]\n",
                      SettingsOf(account));
      absl::StrAppend(&credentials, "[", name, "]\n", keys);
    } else {
      absl::StrAppend(&config, "[profile ", ShellQuote(name), "]\n", SettingsOf(account), keys);
      absl::StrAppend(&for_javascript, "[profile.", name, "]\n", SettingsOf(account), keys);
    }
  };
  const auto has = [&accounts](const std::string& name) {
    return std::ranges::any_of(accounts,
                               [&](const Account& one) { return one.identity.profile() == name; });
  };
  if (!has("default")) {
    add("default", accounts.front());
  } else if (accounts.front().identity.profile() != "default") {
    // The code names the profile "default", which must not also serve clients that name none.
    std::string alias = "sandy";
    while (has(alias)) alias += "-";
    add(alias, accounts.front());
    job.add_env("AWS_PROFILE=" + alias);
  }
  for (const Account& account : accounts) {
    if (!account.identity.profile().empty()) add(account.identity.profile(), account);
  }
  // botocore would read "[profile.my prod]" as the profile "prod". To it, indented lines only
  // continue the value above them, while JavaScript ignores the indentation.
  if (!for_javascript.empty()) {
    absl::StrAppend(&config, "[sandy]\nfor_javascript = these\n ",
                    absl::StrReplaceAll(for_javascript, {{"\n", "\n "}}));
  }
  job.add_home_files(".aws/config=" + config);
  job.add_home_files(".aws/credentials=" + credentials);
  // Otherwise the SDK would fall back to IMDS for a mistyped profile, and use the first account.
  job.add_env("AWS_EC2_METADATA_DISABLED=true");
}

// JSON is YAML, and needs no care over quoting.
std::string Kubeconfig(const ClusterAccess& access) {
  using Json = nlohmann::json;
  Json config = {{"apiVersion", "v1"}, {"kind", "Config"}, {"current-context", access.current}};
  const auto add = [&config](const std::string& name, const std::string& token,
                             const std::string& default_namespace) {
    Json context = {{"cluster", name}, {"user", name}};
    if (!default_namespace.empty()) context["namespace"] = default_namespace;
    const Json cluster = {{"server", absl::StrCat("https://", kKubernetesHost)},
                          {"certificate-authority", guest::Inside(guest::kGatewayCa)}};
    config["contexts"].push_back({{"name", name}, {"context", context}});
    config["clusters"].push_back({{"name", name}, {"cluster", cluster}});
    config["users"].push_back({{"name", name}, {"user", {{"token", token}}}});
  };
  for (const ClusterAccess::Context& context : access.contexts) {
    add(context.target.context(), context.target.placeholder_token(), context.default_namespace);
  }
  for (const gateway::UnusableContext& context : access.unusable) {
    add(context.context(), context.placeholder_token(), "");
  }
  return config.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace

void AddClientConfig(const RunAccess& access, guest::Job& job) {
  // AWS_REGION overrides every profile's region, so set it only if they all have the same one.
  if (std::ranges::all_of(access.accounts, [&access](const Account& account) {
        return account.region.name.str() == access.region.str();
      })) {
    job.add_env("AWS_REGION=" + access.region.str());
  }
  const Account& first = access.accounts.front();
  if (first.identity.has_placeholder()) {
    AddProfiles(access.accounts, job);
  } else {
    job.add_home_files(".aws/config=[default]\n" + SettingsOf(first));
  }
  job.add_home_files(".kube/config=" + Kubeconfig(access.clusters));
}

}  // namespace sandy
