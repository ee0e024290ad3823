#include "sandyd/runs/home_files.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "lib/base/placeholder.h"
#include "lib/base/reserved.h"
#include "lib/base/sandbox_layout.h"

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
      absl::StrAppend(&config, "[profile.", name, "]\n", SettingsOf(account), keys);
    }
  };
  if (accounts.front().identity.profile() != "default") add("default", accounts.front());
  for (const Account& account : accounts) {
    if (!account.identity.profile().empty()) add(account.identity.profile(), account);
  }
  job.add_home_files(".aws/config=" + config);
  job.add_home_files(".aws/credentials=" + credentials);
  // Otherwise the SDK would fall back to IMDS for a mistyped profile, and use the first account.
  job.add_env("AWS_EC2_METADATA_DISABLED=true");
}

// JSON is YAML, and needs no care over quoting.
std::string Kubeconfig(const ClusterAccess& access) {
  using Json = nlohmann::json;
  Json config = {{"apiVersion", "v1"}, {"kind", "Config"}};
  const auto add = [&config](const std::string& name, const std::string& token,
                             const std::string& default_namespace) {
    Json context = {{"cluster", name}, {"user", name}};
    if (!default_namespace.empty()) context["namespace"] = default_namespace;
    const Json cluster = {{"server", absl::StrCat("https://", kKubernetesHost)},
                          {"certificate-authority", guest::Inside(guest::kGatewayCa)}};
    config.emplace("current-context", name);
    config["contexts"].push_back({{"name", name}, {"context", context}});
    config["clusters"].push_back({{"name", name}, {"cluster", cluster}});
    config["users"].push_back({{"name", name}, {"user", {{"token", token}}}});
  };
  for (const ClusterAccess::Context& context : access.contexts) {
    add(context.target.context(), context.target.placeholder_token(), context.default_namespace);
  }
  // Without a context, the client would try localhost:8080, and the script would never be told why
  // it has no cluster.
  if (access.contexts.empty()) add("sandy", placeholder::NewToken(), "");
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
  if (!access.accounts.empty()) {
    const Account& first = access.accounts.front();
    if (first.identity.has_placeholder()) {
      AddProfiles(access.accounts, job);
    } else {
      job.add_home_files(".aws/config=[default]\n" + SettingsOf(first));
    }
  }
  job.add_home_files(".kube/config=" + Kubeconfig(access.clusters));
}

}  // namespace sandy
