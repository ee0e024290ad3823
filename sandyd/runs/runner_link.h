#pragma once

#include <poll.h>

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sandy/v1/sandy.pb.h"
#include "sandyd/runs/evidence.h"
#include "sandyd/runs/script_tools.h"

namespace sandy {

// Handles the messages on the channel to a run's runner. The script can write to that channel
// too, so this never blocks on a partial message, and limits the size and number of messages.
class RunnerLink {
 public:
  RunnerLink(const Channel& channel, EvidenceRecorder ledger, ScriptTools& tools)
      : channel_(channel), recorder_(std::move(ledger)), tools_(tools) {}

  // What to poll for before the next Step. Nothing, once the channel has ended.
  std::array<pollfd, 2> Interests() const;

  // Reads once, handles each complete message, and sends as many replies as fit. Returns whether
  // there was anything to read. OUT_OF_RANGE means that the script broke a limit or the protocol.
  absl::StatusOr<bool> Step(const KeepWaiting& keep_waiting);

  // Set once the runner has reported that the script is done.
  std::optional<int> exit_code() const { return exit_code_; }
  const std::vector<std::string>& packages() const { return packages_; }
  const v1::SnippetResult& result() const { return result_; }
  // What the runner says that the snippet is for, as one printable line of bounded length.
  std::string description() const { return description_.value_or(""); }

  // The times that the code has read, as the runner reported them.
  const std::string& clock() const { return clock_; }

  // Adds the number of secrets masked in the run's tool calls and evidence to `result`.
  void AddMaskedCounts(v1::RunResult& result) const;

 private:
  absl::StatusOr<bool> Read(const KeepWaiting& keep_waiting);
  absl::Status Write();
  absl::Status Handle(const guest::FromRunner& message, const KeepWaiting& keep_waiting);
  absl::Status AddEvidence(const guest::Evidence& entry, const KeepWaiting& keep_waiting);
  absl::Status AddResult(const std::string& part);
  absl::Status SetDescription(const std::string& text);

  const Channel& channel_;
  EvidenceRecorder recorder_;
  ScriptTools& tools_;
  bool open_ = true;
  std::string unsent_;
  size_t sent_ = 0;  // How many bytes of `unsent_` have been sent.
  std::string unread_;
  size_t messages_ = 0;
  size_t result_bytes_ = 0;
  v1::SnippetResult result_;
  std::optional<std::string> description_;
  std::map<std::string, uint64_t> masked_by_tool_;  // A copy, as this outlives `tools_`.
  std::string clock_;
  std::optional<int> exit_code_;
  std::vector<std::string> packages_;
};

}  // namespace sandy
