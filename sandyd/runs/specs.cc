#include "sandyd/runs/specs.h"

#include <array>
#include <vector>

#include <absl/strings/str_cat.h>

#include "lib/base/limits.h"
#include "policy/endpoint.h"
#include "sandyd/guest/layout.h"
#include "sandyd/jails/libraries.h"

namespace sandy {
namespace {

struct Door {
  gateway::OpenRun::Listener role;
  bool datagram;
  uint32_t port;
};

constexpr std::array kDoors = {Door{gateway::OpenRun::DNS, true, guest::kDnsPort},
                               Door{gateway::OpenRun::HTTPS, false, guest::kHttpsPort},
                               Door{gateway::OpenRun::IMDS, false, guest::kImdsPort}};

guest::Launch LaunchNode(const std::vector<std::string>& args,
                         const std::vector<std::string>& env) {
  guest::Launch launch;
  launch.add_argv(guest::Inside(guest::kNode));
  launch.mutable_argv()->Add(args.begin(), args.end());
  launch.add_env(kLibraryPathEnv);
  launch.add_env("HOME=" + guest::Inside(guest::kHome));
  launch.mutable_env()->Add(env.begin(), env.end());
  return launch;
}

}  // namespace

SandboxSpec CheckerSpec(std::shared_ptr<const Image> image) {
  return {
      .image = std::move(image),
      .limits = {.memory_bytes = 2048 * kMiB, .cpu_percent = 200, .pids = 128},
      .max_output_bytes = 1 * kMiB,
      // The compiler is written in Go, which cannot see the cgroup from in there.
      .launch = LaunchNode({"/sandy/runtime/checker.js"}, {"GOMAXPROCS=4", "GOMEMLIMIT=1500MiB"})};
}

SandboxSpec ScriptSpec(std::shared_ptr<const Image> image, const v1::Limits& limits,
                       const std::string& gateway_ca_pem) {
  const std::string ca = guest::Inside(guest::kGatewayCa);
  // Node's permission model is not the boundary. It turns attempts to start processes, workers and
  // addons into clear errors.
  guest::Launch launch = LaunchNode(
      {"--permission", "--allow-fs-read=*", "--allow-fs-write=*",
       absl::StrCat("--max-old-space-size=", limits.memory_mb()), "/sandy/runtime/runner.js"},
      {"SANDY_OUTPUT=" + guest::Inside(guest::kOutput), "NODE_EXTRA_CA_CERTS=" + ca,
       "AWS_CA_BUNDLE=" + ca, "SSL_CERT_FILE=" + ca,
       absl::StrCat("AWS_EC2_METADATA_SERVICE_ENDPOINT=http://127.0.0.1:", guest::kImdsPort),
       "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE=IPv4", "AWS_EC2_METADATA_V1_DISABLED=true"});
  for (const Door& door : kDoors) {
    guest::Listener& listener = *launch.add_listeners();
    listener.set_datagram(door.datagram);
    listener.set_port(door.port);
  }
  return {.image = std::move(image),
          .limits = {limits.memory_mb() * kMiB, limits.cpu_percent(), limits.pids()},
          .max_output_bytes = limits.output_mb() * kMiB,
          .launch = std::move(launch),
          .files = {{guest::kGatewayCa, gateway_ca_pem}}};
}

absl::StatusOr<gateway::OpenRun> GatewayRun(const std::string& run_id, const RunOrder& order,
                                            const std::optional<v1::AwsCredentials>& credentials) {
  gateway::OpenRun run;
  run.set_run_id(run_id);
  for (const Door& door : kDoors) run.add_listeners(door.role);
  run.set_region(order.region.str());
  run.set_aws_granted(order.grant.has_aws());
  if (credentials) *run.mutable_credentials() = ForGateway(*credentials);
  if (const std::string& url = order.grant.aws().endpoint_override(); !url.empty()) {
    ASSIGN_OR_RETURN(const policy::Endpoint endpoint, policy::Endpoint::Parse(url));
    run.mutable_endpoint_override()->set_tls(endpoint.tls);
    run.mutable_endpoint_override()->set_host(endpoint.host);
    run.mutable_endpoint_override()->set_port(endpoint.port);
  }
  return run;
}

gateway::Credentials ForGateway(const v1::AwsCredentials& credentials) {
  gateway::Credentials converted;
  converted.set_access_key_id(credentials.access_key_id());
  converted.set_secret_access_key(credentials.secret_access_key());
  converted.set_session_token(credentials.session_token());
  converted.set_expires_at_ms(credentials.expires_at_ms());
  return converted;
}

guest::Job ScriptJob(const RunOrder& order, std::string program) {
  guest::Job job;
  job.set_script(order.script.str());
  job.set_program(std::move(program));
  job.mutable_args()->Assign(order.args.begin(), order.args.end());
  job.add_env("AWS_REGION=" + order.region.str());
  return job;
}

}  // namespace sandy
