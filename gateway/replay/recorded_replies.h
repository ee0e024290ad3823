// Finds the answer to each request of a replay in its recording.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gateway/replay/request_shape.h"
#include "lib/base/fd.h"
#include "lib/evidence/replay_file.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

// It holds only an index in memory.
class RecordedReplies {
 public:
  struct Match {
    Intent::ReplayMatch kind = Intent::UNANSWERED;
    ReplayEntry entry;  // Empty unless a recorded request was found.
    evidence::ReplaySpan body;
  };

  static absl::StatusOr<std::unique_ptr<RecordedReplies>> Load(UniqueFd file);

  // Prefers the first unused reply to the same request, then the last used one, and then the unused
  // reply to the most similar request of the same shape.
  Match Take(const std::string& request, const std::string& sha256);

  absl::StatusOr<std::string> Read(evidence::ReplaySpan part) const {
    return part.Read(file_.get());
  }

 private:
  struct Frame {
    evidence::ReplaySpan entry;
    size_t body_bytes = 0;
    bool is_used = false;
  };
  using Queue = std::list<size_t>;  // Of indexes into `frames_`.

  explicit RecordedReplies(UniqueFd file) : file_(std::move(file)) {}

  ReplayEntry EntryAt(size_t index) const;
  std::optional<size_t> FindSame(const std::string& sha256);
  std::optional<size_t> FindSimilar(const RequestShape& shape);

  const UniqueFd file_;
  std::vector<Frame> frames_;
  std::map<std::string, Queue> by_digest_;
  std::optional<std::map<std::string, Queue>> by_shape_;  // Built when it is first needed.
};

}  // namespace sandy::gateway
