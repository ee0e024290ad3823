#include "sandyd/gateways/gateway_setup.h"

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/evidence/body_file.h"
#include "sandyd/gateways/upstream.h"
#include "sandyd/jails/host_trust.h"
#include "sandyd/jails/libraries.h"
#include "sandyd/secrets/secret_file.h"

namespace sandy {

absl::StatusOr<JailPlan> PlanGatewayJail(const Installation& installation,
                                         const v1::NetworkSettings& network, const Image& image,
                                         ResolverFiles& resolver) {
  JailPlan plan(jail::JailSpec::GATEWAY,
                {"/sandy-gateway", "--catalog", "/aws-catalog", "--ca-bundle", "/ca.pem"},
                {kLibraryPathEnv});
  ASSIGN_OR_RETURN(auto files, FindLibraries(installation.gateway));
  files["sandy-gateway"] = installation.gateway;
  files["aws-catalog"] = image.AwsCatalog();
  for (const auto& [inside, source] : files) RETURN_IF_ERROR(plan.Bind(source, inside));
  ASSIGN_OR_RETURN(const std::string host_cas, ReadFile(HostCaBundle(), 4 * kMiB));
  ASSIGN_OR_RETURN(const std::string policy_cas, ReadPolicyCas(network));
  plan.AddFile("ca.pem", absl::StrCat(host_cas, "\n", policy_cas));
  RETURN_IF_ERROR(resolver.AddTo(plan));
  // The gateway can open no file for writing, so this limit is for the memfds that Mask passes it.
  plan.spec().set_max_file_bytes(std::max(2 * kMaxTextsBytes, evidence::kMaxBodyFileBytes));
  return plan;
}

absl::StatusOr<gateway::ToGateway> GatewayConfiguration(const GatewaySettings& settings) {
  const v1::NetworkSettings& network = settings.network;
  gateway::ToGateway message;
  gateway::Configure& configure = *message.mutable_configure();
  configure.set_mask_tag_key(settings.mask_tag_key);
  if (network.proxy().empty()) return message;
  ASSIGN_OR_RETURN(const policy::Endpoint proxy, policy::Endpoint::Parse(network.proxy()));
  *configure.mutable_proxy() = ToDirectUpstream(proxy);
  *configure.mutable_no_proxy() = network.no_proxy();
  if (!network.proxy_credentials_file().empty()) {
    const absl::StatusOr<std::string> credentials =
        ReadSecretLine(network.proxy_credentials_file());
    RETURN_IF_ERROR(HideFromUser(credentials.status(), "the proxy's credentials"));
    configure.set_proxy_credentials(*credentials);
  }
  return message;
}

}  // namespace sandy
