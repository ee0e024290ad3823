#include "sandyd/image/builder_network.h"

#include <cstdlib>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "policy/endpoint.h"
#include "sandyd/jails/host_trust.h"
#include "sandyd/secrets/secret_file.h"

namespace sandy {
namespace {

std::string PercentEncode(absl::string_view text) {
  std::string encoded;
  for (const unsigned char c : text) {
    encoded += absl::ascii_isalnum(c) ? absl::StrFormat("%c", c) : absl::StrFormat("%%%02X", c);
  }
  return encoded;
}

// "USER:PASSWORD@" for the proxy's URL, or empty.
absl::StatusOr<std::string> ProxyLogin(const v1::NetworkSettings& network, JailPlan& plan) {
  if (network.proxy_credentials_file().empty()) return "";
  const absl::StatusOr<std::string> line = ReadSecretLine(network.proxy_credentials_file());
  RETURN_IF_ERROR(HideFromUser(line.status(), "the proxy's credentials"));
  const auto [user, password] =
      std::pair<std::string, std::string>(absl::StrSplit(*line, absl::MaxSplits(':', 1)));
  for (const std::string& form :
       {*line, absl::Base64Escape(*line), password, PercentEncode(password)}) {
    plan.AddSecret(form);
  }
  return absl::StrCat(PercentEncode(user), ":", PercentEncode(password), "@");
}

absl::Status AddPolicyProxy(const v1::NetworkSettings& network, JailPlan& plan) {
  ASSIGN_OR_RETURN(const policy::Endpoint proxy, policy::Endpoint::Parse(network.proxy()));
  ASSIGN_OR_RETURN(const std::string login, ProxyLogin(network, plan));
  const std::string host = absl::StrContains(proxy.host, ':') ? "[" + proxy.host + "]" : proxy.host;
  for (const char* name : {"http_proxy", "https_proxy"}) {
    plan.spec().add_env(absl::StrCat(name, "=http://", login, host, ":", proxy.port));
  }
  std::string direct = "no_proxy=localhost,127.0.0.1,127.0.0.0/8,::1";
  for (const std::string& entry : network.no_proxy()) {
    absl::StrAppend(&direct, ",", absl::StripPrefix(entry, "*"));
  }
  plan.spec().add_env(direct);
  // npm knows no ranges, so guest/builder/npm-network.ts applies the policy's own list.
  plan.spec().add_env("SANDY_NO_PROXY=" + absl::StrJoin(network.no_proxy(), ","));
  return absl::OkStatus();
}

void AddOwnProxy(JailPlan& plan) {
  for (const std::string lower : {"http_proxy", "https_proxy", "no_proxy"}) {
    for (const std::string& name : {lower, absl::AsciiStrToUpper(lower)}) {
      if (const char* value = std::getenv(name.c_str())) {
        plan.spec().add_env(absl::StrCat(name, "=", value));
      }
    }
  }
}

}  // namespace

absl::Status AddBuilderNetwork(const v1::NetworkSettings& network, std::set<std::string> ca_files,
                               JailPlan& plan) {
  plan.AddHostResolver();

  absl::StatusOr<std::string> cas = ReadPolicyCas(network);
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kInternal,
                           Annotate(cas.status(), "the policy's network.extra_ca_files")));
  plan.AddFile("etc/policy-ca.pem", *cas);
  absl::StrAppend(&*cas, ReadFile(HostCaBundle(), 1 * kMiB).value_or(""), "\n");
  ca_files.erase(HostCaBundle());
  for (const std::string& file : ca_files) {
    // Whoever can add a CA can choose what is installed.
    const absl::StatusOr<std::string> pem = ReadTrusted(file);
    LogIfError(pem.status(), "ignoring the CA file " + file);
    absl::StrAppend(&*cas, pem.value_or(""), "\n");
  }
  plan.AddFile("etc/ca.pem", *cas);
  for (const char* name :
       {"NODE_EXTRA_CA_CERTS", "PIP_CERT", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"}) {
    plan.spec().add_env(absl::StrCat(name, "=/etc/ca.pem"));
  }

  if (!network.proxy().empty()) return AddPolicyProxy(network, plan);
  AddOwnProxy(plan);
  return absl::OkStatus();
}

}  // namespace sandy
