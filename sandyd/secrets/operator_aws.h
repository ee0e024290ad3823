#pragma once

#include <functional>
#include <map>
#include <string>

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include "lib/base/status.h"
#include "lib/sync/steady_cond_var.h"
#include "sandy/v1/policy.pb.h"
#include "sandy/v1/sandy.pb.h"
#include "sandyd/secrets/command_notes.h"

namespace sandy {

// Fetches the operator's AWS credentials that grants name, from a file or a command. Thread-safe.
class OperatorAws {
 public:
  struct Fetched {
    v1::AwsCredentials credentials;
    absl::Time stale_at = absl::InfinitePast();  // When to fetch again.
  };

  // A command's answer is shared by all runs until it is stale. CANCELLED once `abandoned` is true.
  // `mask` is for its stderr, which goes to the log.
  absl::StatusOr<Fetched> Fetch(const v1::OperatorCredentials& source,
                                const std::function<bool()>& abandoned, const MaskText& mask);

 private:
  struct Entry {
    absl::Mutex mutex;
    SteadyCondVar command_ended;
    bool is_running ABSL_GUARDED_BY(mutex) = false;
    Fetched last ABSL_GUARDED_BY(mutex);
  };

  absl::StatusOr<Fetched> FetchByCommand(const v1::OperatorCredentials& source,
                                         const std::function<bool()>& abandoned,
                                         const MaskText& mask);

  absl::Mutex mutex_;
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
