// Support for sandboxes that run the host's own programs. Those need the host's /bin and /lib, so
// the image is mounted elsewhere, and Node is started through the image's dynamic loader.
#pragma once

#include "sandy/internal/guest.pb.h"
#include "sandyd/image/image.h"
#include "sandyd/jails/plan.h"

namespace sandy {

// Use this instead of BindImageRoot.
absl::Status BindHostPrograms(const Image& image, JailPlan& plan);

// Mounts each folder at its own path, unless it is part of /usr.
absl::Status BindToolPrefixes(const std::vector<std::string>& prefixes, JailPlan& plan);

// Rewrites `launch` to start the image's Node through the image's loader.
absl::Status LaunchBesideHostPrograms(const Image& image, guest::Launch& launch);

}  // namespace sandy
