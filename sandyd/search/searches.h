#pragma once

#include <map>

#include <absl/synchronization/mutex.h>

#include "sandyd/backends/registry.h"
#include "sandyd/pool/pool.h"
#include "sandyd/store/script_cache.h"

namespace sandy {

// Sends each user's queries to that user's searcher, and marks each hit with the policy's decision.
// Thread-safe.
class Searches {
 public:
  Searches(ImageManager& images, const Backends& backends, WarmPool& pool, ScriptCache& cache)
      : images_(images), backends_(backends), pool_(pool), cache_(cache) {}

  absl::StatusOr<v1::SearchResponse> Search(uid_t uid, const v1::Grant& grant,
                                            const v1::SearchRequest& request,
                                            const KeepWaiting& keep_waiting);

 private:
  absl::Mutex& TurnOf(uid_t uid);

  ImageManager& images_;
  const Backends& backends_;
  WarmPool& pool_;
  ScriptCache& cache_;
  absl::Mutex mutex_;
  // One query at a time, so one searcher for each user.
  std::map<uid_t, absl::Mutex> turns_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
