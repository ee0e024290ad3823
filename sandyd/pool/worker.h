// The checker and the searcher: programs that answer one user's questions in turn, and run no code
// of that user's.
#pragma once

#include "sandyd/pool/pool.h"

namespace sandy {

// One question, put to the user's idle resident or else to a new one.
class Question {
 public:
  // `tenant` and `request` must outlive this.
  static absl::StatusOr<Question> Ask(WarmPool& pool, const Tenant& tenant, Pooled::Role role,
                                      const google::protobuf::MessageLite& request);

  // Only a resident that has answered goes back to the pool. If one that has served before fails,
  // a new one is asked, so that no answer depends on what came earlier.
  absl::Status Await(google::protobuf::MessageLite& answer, const KeepWaiting& keep_waiting) &&;

 private:
  Question(WarmPool& pool, const Tenant& tenant, const google::protobuf::MessageLite& request,
           Pooled resident, bool is_new);

  WarmPool& pool_;
  const Tenant& tenant_;
  const google::protobuf::MessageLite& request_;
  Pooled resident_;
  bool is_new_;
  absl::Time deadline_;
};

}  // namespace sandy
