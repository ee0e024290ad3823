#include "sandyd/runs/job.h"

#include "sandyd/gateways/masking_names.h"
#include "sandyd/gateways/upstream.h"
#include "sandyd/pool/specs.h"
#include "sandyd/replays/settings.h"
#include "sandyd/runs/home_files.h"

namespace sandy {

absl::StatusOr<gateway::OpenRun> GatewayRun(const std::string& run_id, const v1::Grant& grant,
                                            const RunAccess& access) {
  gateway::OpenRun run;
  run.set_run_id(run_id);
  for (const ListenerSpec& listener_spec : ListenerSpecs(grant))
    run.add_listeners(listener_spec.role);
  run.set_region(access.region.str());
  run.set_aws_granted(grant.has_aws());
  run.set_confirms_signers(!grant.aws().account().empty());
  *run.mutable_aws_private_cidrs() = grant.aws().private_cidrs();
  if (const std::string& url = grant.aws().endpoint_override(); !url.empty()) {
    ASSIGN_OR_RETURN(const policy::Endpoint endpoint, policy::Endpoint::Parse(url));
    *run.mutable_endpoint_override() = ToDirectUpstream(endpoint);
  }
  for (const auto& context : access.clusters.contexts) {
    // The caller adds a context of the operator's once its files have been read.
    if (context.target.has_server() || !context.is_held_by_operator) {
      *run.add_clusters() = context.target;
    }
  }
  for (const auto& context : access.clusters.unusable) *run.add_unusable_contexts() = context;
  *run.mutable_masking() = MaskingNamesOf(grant);
  AddHosts(grant, run);
  return run;
}

guest::Job ScriptJob(const ValidatedRun& validated, std::string program) {
  guest::Job job;
  if (validated.script) job.set_script(validated.script->str());
  if (validated.snippet) {
    guest::Snippet& snippet = *job.mutable_snippet();
    snippet.set_code(validated.snippet->code);
    snippet.set_has_tests(validated.snippet->tests.has_value());
    snippet.set_is_saved(validated.snippet->save_as.has_value());
    snippet.set_tests(validated.snippet->tests.value_or(""));
  }
  *job.mutable_libraries() = validated.grant.libraries();
  job.set_has_output(validated.workspace.output.has_value());
  job.set_seed(validated.seed);
  job.set_program(std::move(program));
  job.mutable_args()->Assign(validated.args.begin(), validated.args.end());
  AddClientConfig(validated.access, job);
  const v1::Grant& grant = validated.grant;
  if (!grant.prometheus().empty()) job.add_env("PROMETHEUS_URL=" + grant.prometheus(0).url());
  if (!grant.loki().empty()) job.add_env("LOKI_URL=" + grant.loki(0).url());
  if (validated.recording) AddReplayToJob(validated.recording->start, job);
  return job;
}

}  // namespace sandy
