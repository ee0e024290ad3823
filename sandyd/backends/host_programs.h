// A sandbox in which the host's own programs can run. They need the host's /bin and /lib, so the
// image's move aside, and Node is started through the image's loader.
#pragma once

#include "sandy/internal/guest.pb.h"
#include "sandyd/image/image.h"
#include "sandyd/jails/plan.h"

namespace sandy {

// In place of BindImageRoot.
absl::Status BindHostPrograms(const Image& image, JailPlan& plan);

// Rewrites a launch of the image's Node.
absl::Status LaunchBesideHostPrograms(const Image& image, guest::Launch& launch);

}  // namespace sandy
