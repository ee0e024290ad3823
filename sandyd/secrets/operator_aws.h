#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>

#include <absl/time/time.h>

#include "lib/base/status.h"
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
    std::timed_mutex mutex;
    Fetched last;
  };

  absl::StatusOr<Fetched> FetchByCommand(const v1::OperatorCredentials& source,
                                         const std::function<bool()>& abandoned,
                                         const MaskText& mask);

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace sandy
