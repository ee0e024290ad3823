// Replays a session or a gather, and says of each claim whether it was reproduced.
#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "client/evidence/source.h"
#include "client/replay/recorded_run.h"
#include "client/rpc/daemon.h"

namespace sandy::replay {

// Its texts are as they were recorded, and may hold any character.
struct ClaimResult {
  enum class Status { kReproduced, kDiffers, kCannotReplay, kWithdrawn };
  // What of the claim appeared when no request was answered.
  enum class WithoutReplies { kNothing, kText, kAll };

  RecordedClaim claim;
  std::string run;
  std::string source;  // The script, or the server and the tool.
  Status status = Status::kCannotReplay;
  std::vector<std::string> details;  // How it differs, or why it was not replayed or was withdrawn.
  WithoutReplies without_replies = WithoutReplies::kNothing;
};

struct Outcome {
  size_t Count(ClaimResult::Status status) const;
  // Withdrawn claims do not count.
  bool AllReproduced() const;

  std::vector<ClaimResult> claims;
  size_t runs = 0;  // That were tried.
  // Of their requests and tool calls.
  size_t matched = 0;
  size_t matched_loosely = 0;
  size_t unanswered = 0;
};

struct Options {
  std::function<void(const std::string&)> on_progress;  // Required.
  std::stop_token cancel;
};

// This runs the source's code in the caller's sandboxes, so the caller must have verified it.
absl::StatusOr<Outcome> Replay(const client::Daemon& daemon, evidence::Source& source,
                               const Options& options);

}  // namespace sandy::replay
