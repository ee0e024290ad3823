#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "sandy/internal/image.pb.h"
#include "sandyd/image/builder_jail.h"
#include "sandyd/installation.h"
#include "sandyd/jails/jail.h"

namespace sandy {

// Builds a sealed image as `staging`/image. `staging` is an empty folder of
// root's. npm runs in a jail of its own, and root reads nothing of its work until that jail is
// gone.
absl::StatusOr<image::Manifest> BuildImage(const Installation& installation, Jailer& jailer,
                                           const std::string& staging, const Progress& progress,
                                           const std::atomic<bool>& abandon);

}  // namespace sandy
