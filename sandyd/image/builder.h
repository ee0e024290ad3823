#pragma once

#include <atomic>
#include <filesystem>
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
                                           const v1::NetworkSettings& network,
                                           const std::string& staging, const Progress& progress,
                                           const std::atomic<bool>& abandon);

// Copies Node with its loader and libraries to `root`, so that it needs nothing from the host.
absl::Status CopyNode(const Installation& installation, const Jailer& jailer,
                      const std::filesystem::path& root);

// The text of an image's file `recipe`. With it, the id also covers what the image was built from,
// and for which architecture.
std::string RecipeStamp(const Installation& installation);

// Seals a whole image, and describes it as one of this installation's.
absl::StatusOr<image::Manifest> SealImage(const Installation& installation,
                                          const std::filesystem::path& image);

}  // namespace sandy
