// Runs one recorded run again.
#pragma once

#include <stop_token>
#include <string>

#include <absl/time/time.h>

#include "client/replay/recorded_run.h"
#include "client/workspace/sessions.h"

namespace sandy::replay {

struct Attempt {
  v1::ReplayResult result;
  // Why it could not run as it did before, if anything stood in its way.
  std::string obstacle;
  std::string ending;  // How it ended, if that is not how the recorded run did.
  absl::Duration elapsed;
  bool was_carried_out = false;  // Nothing but the code and its limits decided how it ended.
};

// What all attempts share. The references must outlive it.
struct Stage {
  const client::Daemon& daemon;
  evidence::Source& source;
  const v1::GrantedAccess& access;
  const client::Session& session;
  std::stop_token cancel;
};

enum class Replies { kRecorded, kWithheld };

// `longest` is cut down to the grant's limit. An error means that no other run could be tried
// either.
absl::StatusOr<Attempt> AttemptRun(const Stage& stage, const RecordedRun& run, Replies replies,
                                   absl::Duration longest);

}  // namespace sandy::replay
