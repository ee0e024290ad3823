#pragma once

#include "sandy/internal/guest.pb.h"
#include "sandyd/runs/access.h"

namespace sandy {

// Adds the AWS and Kubernetes configuration files that the SDKs look for. They hold placeholders,
// never real credentials.
void AddClientConfig(const RunAccess& access, guest::Job& job);

}  // namespace sandy
