// Running a script, from the user's files to the report. Nothing is written, and no session is
// left behind, for a request that is found to be bad.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "client/rpc/daemon.h"
#include "client/runs/transcript.h"
#include "client/views/run_report.h"
#include "client/workspace/sessions.h"
#include "client/workspace/snapshot.h"

namespace sandy::client {

class AccessCache;

// An empty or zero field takes its default.
struct RunOptions {
  std::vector<std::string> args;
  std::string region;
  // At most one of these two. By default the run has its grant's credentials, or else those that
  // the AWS_* variables give.
  uint16_t imds_port = 0;
  std::vector<std::string> profiles;       // The first serves SDK clients that name none.
  std::vector<std::string> kube_contexts;  // By default the current one, if it can be used.
  std::string backend;
  uint64_t timeout_ms = 0;
  std::optional<v1::McpConfig> mcp;  // The servers that the script may call.
  std::string mcp_absence;           // Or why there are none.
  // Report as soon as sandyd has accepted the run, which then goes on by itself.
  bool detach = false;

  // Optional, for a client that outlasts its runs.
  AccessCache* cache = nullptr;

  // Cancels the run. The report still has the output so far.
  std::stop_token cancel;

  // Each is optional, and is called on the thread that runs the script.
  std::function<void(const Session&)> on_accepted;
  std::function<void(const std::string& id)> on_run_id;  // Not for a run that is detached.
  Transcript::ProgressListener on_progress;
  // Takes the output as it comes, in place of the report and `on_progress`.
  std::function<void(const v1::Output&)> on_output;
};

// Runs `script`, a name under the session's scripts folder or a path that points into it. With
// `content`, that is written there and is what runs, whatever parallel calls write.
RunReport RunInSession(const Daemon& daemon, const std::string& session, const std::string& script,
                       const std::optional<std::string>& content, const RunOptions& options);

// Runs `snippet` with the output folder of `session`. If that is empty, the disk is not written.
RunReport RunSnippet(const Daemon& daemon, const std::string& session, const v1::Snippet& snippet,
                     const RunOptions& options);

// The same for a bash command.
RunReport RunCommand(const Daemon& daemon, const std::string& session, const std::string& command,
                     const RunOptions& options);

enum class Lifetime { kKept, kTemporary };

// Copies `snapshot` into a new session, and runs it there.
RunReport RunInNewSession(const Daemon& daemon, const Snapshot& snapshot, Lifetime lifetime,
                          const RunOptions& options);

}  // namespace sandy::client
