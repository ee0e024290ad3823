// What a replay needs to know of one run, taken from its signed records.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "client/evidence/source.h"

namespace sandy::replay {

// An evidence entry, or one block of text that a gather got.
struct RecordedClaim {
  std::string id;
  std::string text;
  std::string data_file;
  std::string data_sha256;
};

// A request or a tool's call. Its bodies are named by their digests.
struct RecordedCall {
  std::string action;
  std::string request;  // Empty for a tool.
  std::string refusal;
  std::string error;
  std::string reply_head;
  std::string reply;
  std::string not_kept;
  std::string server;
  std::string tool;
  std::string args;
  std::string error_text;  // What the server said.
  std::string task;        // For a gather, as are the next two.
  int64_t index = 0;
  std::vector<std::string> blocks;
};

struct RecordedRun {
  static absl::StatusOr<RecordedRun> Read(evidence::Source& source,
                                          const evidence::Source::Run& run);

  evidence::Source::Run run;
  std::string name;  // Its script, or a word for a snippet or a command.
  int64_t started_at_ms = 0;
  std::vector<std::string> tools;  // The names of the host's programs that it could use.
  std::string outcome;             // Empty if its end was not recorded.
  int64_t duration_ms = 0;
  std::string inputs;
  std::string clock;
  std::string not_kept;  // Why one of those two is missing.
  std::set<std::pair<std::string, uint32_t>> hosts;
  std::string raw_connection;  // One that was relayed unread, and so was not recorded.
  std::vector<RecordedCall> calls;
  std::vector<RecordedClaim> claims;  // Empty for a gather, which has `blocks` instead.
};

}  // namespace sandy::replay
