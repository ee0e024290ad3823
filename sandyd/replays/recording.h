// A recording that a client has sent for a replay. Root stores its texts and bodies, and reads
// none.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "lib/base/fd.h"
#include "lib/evidence/replay_file.h"
#include "sandy/v1/policy.pb.h"
#include "sandy/v1/sandy.pb.h"
#include "sandyd/disk/reserve.h"

namespace sandy {

struct RecordedToolCall {
  std::string server;
  std::string tool;
  std::string args_sha256;
  bool is_missing = false;
  bool failed = false;
  evidence::ReplaySpan answer;  // The result, or the error if it failed.
};

struct Recording {
  v1::ReplayStart start;
  UniqueFd file;  // Read-only, and with no name. See lib/evidence/replay_file.h.
  std::vector<RecordedToolCall> tool_calls;
  std::shared_ptr<void>
      quota;  // Gives its bytes and its place back to the user when it is destroyed.
};

// Holds the recordings of replays that have not ended. A user may have four, which together may
// have the grant's limits.evidence_mb. Thread-safe, and must outlive what it returns.
class Recordings {
 public:
  using Receiver = std::function<bool(v1::ReplayPart&)>;  // False after the last part.

  // `folder` is root's own.
  Recordings(std::string folder, const DiskReserve& disk)
      : folder_(std::move(folder)), disk_(disk) {}

  absl::StatusOr<std::shared_ptr<const Recording>> Receive(uid_t user, const v1::Limits& limits,
                                                           const Receiver& receive);

 private:
  class Upload;
  struct Usage {
    uint64_t bytes = 0;
    int recordings = 0;
  };

  const std::string folder_;
  const DiskReserve& disk_;
  absl::Mutex mutex_;
  std::map<uid_t, Usage> usage_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
