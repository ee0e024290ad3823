#pragma once

#include "client/runs/run.h"

namespace sandy::client {

enum class Check {
  kBaseline,  // The sandbox, the image's packages and the output folder work.
  kConnect,   // AWS accepts the credentials of the IMDS port, or of each profile.
};

// Runs one of the scripts in checks/, in a session that is deleted afterwards.
RunReport RunCheck(const Daemon& daemon, Check check, const RunOptions& options);

}  // namespace sandy::client
