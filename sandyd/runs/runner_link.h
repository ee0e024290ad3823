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

// What a run says on its channel. The script can write there too, so this never waits for the rest
// of a message, and bounds the size and the number of them.
class RunnerLink {
 public:
  RunnerLink(const Channel& channel, EvidenceRecorder ledger, ScriptTools& tools)
      : channel_(channel), recorder_(std::move(ledger)), tools_(tools) {}

  // What to poll for before the next Step. Nothing, once the channel has ended.
  std::array<pollfd, 2> Interests() const;

  // Reads once, handles each whole message, and sends what replies there is room for. Gives whether
  // there was anything to read. OUT_OF_RANGE is the script's fault.
  absl::StatusOr<bool> Step(const KeepWaiting& keep_waiting);

  // Once the runner has said that the script is done.
  std::optional<int> exit_code() const { return exit_code_; }
  const std::vector<std::string>& packages() const { return packages_; }
  const v1::SnippetResult& result() const { return result_; }

  // Those of the run's tool calls and of its evidence.
  void AddMaskedCounts(v1::RunResult& result) const;

 private:
  absl::StatusOr<bool> Read(const KeepWaiting& keep_waiting);
  absl::Status Write();
  absl::Status Handle(const guest::FromRunner& message, const KeepWaiting& keep_waiting);
  absl::Status AddEvidence(const guest::Evidence& entry, const KeepWaiting& keep_waiting);
  absl::Status AddResult(const std::string& part);

  const Channel& channel_;
  EvidenceRecorder recorder_;
  ScriptTools& tools_;
  bool open_ = true;
  std::string unsent_;
  size_t sent_ = 0;  // Of `unsent_`.
  std::string unread_;
  size_t messages_ = 0;
  size_t result_bytes_ = 0;
  v1::SnippetResult result_;
  std::map<std::string, uint64_t> masked_by_tool_;  // A copy, as this outlives `tools_`.
  std::optional<int> exit_code_;
  std::vector<std::string> packages_;
};

}  // namespace sandy
