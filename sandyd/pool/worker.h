// The checker and the searcher: programs that answer one user's questions in turn, and run no code
// of that user's.
#pragma once

#include "sandyd/pool/pool.h"

namespace sandy {

// One question, put to the user's idle resident or else to a new one.
class WorkerRequest {
 public:
  // `tenant` and `request` must outlive this.
  static absl::StatusOr<WorkerRequest> Ask(WarmPool& pool, const PoolKey& pool_key,
                                           PooledSandbox::Role role,
                                           const google::protobuf::MessageLite& request);

  // Only a resident that has answered goes back to the pool. If one that has served before fails,
  // a new one is asked, so that no answer depends on what came earlier.
  absl::Status Await(google::protobuf::MessageLite& answer, const KeepWaiting& keep_waiting) &&;

 private:
  WorkerRequest(WarmPool& pool, const PoolKey& pool_key,
                const google::protobuf::MessageLite& request, PooledSandbox resident, bool is_new);

  WarmPool& pool_;
  const PoolKey& pool_key_;
  const google::protobuf::MessageLite& request_;
  PooledSandbox resident_;
  bool is_new_;
  absl::Time deadline_;
};

}  // namespace sandy
