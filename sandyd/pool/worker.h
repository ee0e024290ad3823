// The workers are the type checker and the searcher. Each answers one user's requests in turn, and
// runs none of that user's code.
#pragma once

#include "sandyd/pool/pool.h"

namespace sandy {

// One request, sent to the user's idle worker or else to a new one.
class WorkerRequest {
 public:
  // `pool_key` and `request` must outlive the result.
  static absl::StatusOr<WorkerRequest> Ask(WarmPool& pool, const PoolKey& pool_key,
                                           PooledSandbox::Role role,
                                           const google::protobuf::MessageLite& request);

  // A worker returns to the pool only if it answered. If a reused worker fails, the request is
  // retried on a new one, so that no answer depends on earlier requests.
  absl::Status Await(google::protobuf::MessageLite& answer, const KeepWaiting& keep_waiting) &&;

 private:
  WorkerRequest(WarmPool& pool, const PoolKey& pool_key,
                const google::protobuf::MessageLite& request, PooledSandbox resident, bool is_new);

  WarmPool& pool_;
  const PoolKey& pool_key_;
  const google::protobuf::MessageLite& request_;
  PooledSandbox worker_;
  bool is_new_;
  absl::Time deadline_;
};

}  // namespace sandy
