#include "sandyd/runs/job.h"

#include "sandyd/gateways/masking_names.h"
#include "sandyd/gateways/upstream.h"
#include "sandyd/pool/specs.h"
#include "sandyd/runs/home_files.h"

namespace sandy {

absl::StatusOr<gateway::OpenRun> GatewayRun(const std::string& run_id, const RunOrder& order) {
  const v1::Grant& grant = order.grant;
  gateway::OpenRun run;
  run.set_run_id(run_id);
  for (const Door& door : Doors(grant)) run.add_listeners(door.role);
  run.set_region(order.access.region.str());
  run.set_aws_granted(grant.has_aws());
  *run.mutable_aws_private_cidrs() = grant.aws().private_cidrs();
  if (const std::string& url = grant.aws().endpoint_override(); !url.empty()) {
    ASSIGN_OR_RETURN(const policy::Endpoint endpoint, policy::Endpoint::Parse(url));
    *run.mutable_endpoint_override() = ToDirectUpstream(endpoint);
  }
  run.set_aws_absence(order.access.aws_absence);
  for (const auto& context : order.access.clusters.contexts) *run.add_clusters() = context.target;
  run.set_kubernetes_absence(order.access.clusters.absence);
  *run.mutable_masking() = MaskingNamesOf(grant);
  AddHosts(grant, run);
  return run;
}

guest::Job ScriptJob(const RunOrder& order, std::string program) {
  guest::Job job;
  if (order.script) job.set_script(order.script->str());
  if (order.snippet) {
    guest::Snippet& snippet = *job.mutable_snippet();
    snippet.set_code(order.snippet->code);
    snippet.set_has_tests(order.snippet->tests.has_value());
    snippet.set_is_saved(order.snippet->save_as.has_value());
    snippet.set_tests(order.snippet->tests.value_or(""));
  }
  *job.mutable_libraries() = order.grant.libraries();
  job.set_has_output(order.workspace.output.has_value());
  job.set_program(std::move(program));
  job.mutable_args()->Assign(order.args.begin(), order.args.end());
  AddClientConfig(order.access, job);
  const v1::Grant& grant = order.grant;
  if (!grant.prometheus().empty()) job.add_env("PROMETHEUS_URL=" + grant.prometheus(0).url());
  if (!grant.loki().empty()) job.add_env("LOKI_URL=" + grant.loki(0).url());
  return job;
}

}  // namespace sandy
