#pragma once

#include <memory>

#include "sandy/v1/policy.pb.h"
#include "sandyd/backends/backend.h"
#include "sandyd/runtimes/runtime.h"

namespace sandy {

// Whom a sandbox is for, and what it is built from.
struct PoolKey {
  QuotaOwner quota_owner() const { return {uid, grant.limits()}; }

  uid_t uid;
  v1::Grant grant;
  std::shared_ptr<const Image> image;
  Backend* backend;         // For scripts.
  Backend* worker_backend;  // For the checker and the searcher.
  // These two are for scripts.
  const Runtime* runtime;
  ToolPrefixes tool_prefixes;
};

}  // namespace sandy
