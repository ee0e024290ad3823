#pragma once

#include "sandy/internal/guest.pb.h"
#include "sandyd/runs/access.h"

namespace sandy {

// Adds the AWS and Kubernetes configuration that the SDKs look for. It holds placeholders alone.
void AddClientConfig(const RunAccess& access, guest::Job& job);

}  // namespace sandy
