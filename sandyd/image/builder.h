#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "sandy/internal/image.pb.h"
#include "sandyd/image/builder_jail.h"
#include "sandyd/installation.h"
#include "sandyd/jails/jail.h"

namespace sandy {

// Builds a sealed image at `staging`/image. `staging` must be an empty folder that root owns. npm
// runs in its own jail, and root reads none of its output until that jail is gone.
absl::StatusOr<image::Manifest> BuildImage(const Installation& installation, Jailer& jailer,
                                           const std::string& staging, const Progress& progress,
                                           const std::atomic<bool>& abandon);

}  // namespace sandy
