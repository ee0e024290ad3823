// What a replay's sandbox and gateway are given.
#pragma once

#include <memory>

#include "sandy/internal/guest.pb.h"
#include "sandyd/replays/recording.h"
#include "sandyd/runs/validated_run.h"

namespace sandy {

// The result has the limits, languages, libraries and back ends of `grant`, and none of its access.
// Its accounts, contexts and hosts are those of the recording, and are only names.
absl::StatusOr<ValidatedRun> ValidateReplay(std::shared_ptr<const Recording> recording,
                                            const policy::Caller& caller, const v1::Grant& grant,
                                            ScriptCache& cache);

// Adds the recorded clock and URLs.
void AddReplayToJob(const v1::ReplayStart& start, guest::Job& job);

}  // namespace sandy
