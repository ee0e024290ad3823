// Turns a recorded run into the messages of ReplayRun.
#pragma once

#include <string>

#include "client/replay/recorded_run.h"
#include "client/rpc/daemon.h"

namespace sandy::replay {

// Everything but the session and the timeout. NOT_FOUND, with the reason, if the code is missing.
absl::StatusOr<v1::ReplayStart> ReadStart(evidence::Source& source, const RecordedRun& run);

// Sends each call with its reply. Returns why the first reply that is missing is, or an empty text.
absl::StatusOr<std::string> SendCalls(evidence::Source& source, const RecordedRun& run,
                                      const client::Daemon::ReplaySender& send);

// Why a body cannot be read. `not_kept` is the word in its record, which may be empty.
std::string WhyMissing(const std::string& not_kept, const absl::Status& read);

}  // namespace sandy::replay
