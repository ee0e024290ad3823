#pragma once

#include <memory>

#include "policy/aws.h"
#include "sandyd/approvals/run_approvals.h"
#include "sandyd/audit/log.h"
#include "sandyd/evidence/run_evidence.h"
#include "sandyd/mcp_servers/tool_access.h"
#include "sandyd/output_copies/copies.h"
#include "sandyd/pool/pool.h"
#include "sandyd/runs/aws_usage.h"
#include "sandyd/runs/output_sizes.h"
#include "sandyd/runs/run.h"
#include "sandyd/runs/validated_run.h"
#include "sandyd/secrets/operator_secrets.h"
#include "sandyd/store/masked_objects.h"

namespace sandy {

// What a run is carried out with.
struct RunDeps {
  PoolKey pool_key;
  std::shared_ptr<const policy::AwsAccessTable> aws_table;
  WarmPool& pool;
  OperatorSecrets& operator_secrets;
  AwsUsage& aws_usage;
  MaskedObjects& masked_objects;
  audit::Log& audit;
  OutputCopies& copies;
  OutputSizes& output_sizes;
  Receipts& receipts;
  std::shared_ptr<RunEvidence> evidence;
  std::unique_ptr<RunApprovals> approvals;
  std::shared_ptr<policy::GrantTracker> tracker;
  absl::StatusOr<std::unique_ptr<ToolAccess>>
      tool_access;  // On error, the reason why the script can call no MCP tool.
};

struct Execution {
  v1::RunResult result;
  // The finished sandbox, in which nothing can run again. Destroying it is slow, so that is done
  // after the reply.
  std::unique_ptr<Sandbox> spent;
  std::string description;  // Of a snippet that is to be cached.
  audit::Fields kept;       // What run_end says of the code that was kept.
};

// Executes a run whose turn has come: type-checks it, takes and claims a sandbox, and supervises
// it. On return the gateway has dropped the run.
Execution Execute(Run& run, const ValidatedRun& validated, const RunDeps& deps);

}  // namespace sandy
