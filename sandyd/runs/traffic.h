#pragma once

#include <set>
#include <string>

#include "policy/aws.h"
#include "policy/grant_tracker.h"
#include "sandyd/audit/log.h"
#include "sandyd/evidence/run_evidence.h"
#include "sandyd/gateways/gateway_link.h"
#include "sandyd/gateways/request_recorder.h"
#include "sandyd/runs/aws_authorizer.h"
#include "sandyd/runs/masked_reads.h"
#include "sandyd/runs/request_approvals.h"
#include "sandyd/runs/run.h"
#include "sandyd/runs/validated_run.h"

namespace sandy {

// The one place where a run's requests are decided. Each is recorded before it is allowed.
class RunTraffic final : public TrafficAuthorizer {
 public:
  RunTraffic(Run& run, const ValidatedRun& validated, const policy::AwsAccessTable& aws_table,
             AwsUsage& aws_usage, MaskedObjects& masked_objects, audit::Log& audit,
             RunEvidence& kept, RunApprovals& approvals, policy::GrantTracker& tracker)
      : run_(run),
        kept_(kept),
        validated_(validated),
        tracker_(tracker),
        aws_(run.owner(), validated.grant, aws_table, aws_usage),
        masked_reads_(masked_objects, run.subject()),
        approvals_(approvals),
        recorder_(audit, run.subject(), validated.grant) {}

  gateway::Verdict Authorize(const gateway::Intent& intent) override;
  void Completed(const gateway::Completion& completion) override;
  void Previewed(const gateway::Preview& preview) override;
  void CredentialsWanted(const std::string& source) override { run_.Want(source); }
  void GatewayLost() override;

  // The refusals, accounts, contexts and masked values. Call after the gateway has closed the run.
  v1::RunResult Summary() const;

 private:
  gateway::Verdict Record(const gateway::Intent& intent, RequestDecision decided);
  void NoteAccount(const gateway::AwsCall& call);
  void StopUnless(const absl::Status& recorded);

  Run& run_;
  RunEvidence& kept_;
  const ValidatedRun& validated_;
  policy::GrantTracker& tracker_;
  AwsAuthorizer aws_;
  MaskedReads masked_reads_;
  RequestApprovals approvals_;
  RequestRecorder recorder_;
  std::set<std::string> accounts_;
  std::set<std::string> tried_contexts_;
  v1::RunResult summary_;
};

}  // namespace sandy
