// The inside of a sandbox, which is the same on every back end.
#pragma once

#include "sandyd/backends/backend.h"
#include "sandyd/jails/plan.h"

namespace sandy {

enum class ImagePlace {
  kBound,   // The plan mounts it.
  kInRoot,  // It is the container's root already.
};

// Lacks only sandy-init's descriptors.
absl::StatusOr<JailPlan> PlanSandbox(const Installation& installation, const SandboxSpec& spec,
                                     uid_t uid, ImagePlace image_place);

// The spec's, as it must be spelt in that sandbox.
absl::StatusOr<guest::Launch> LaunchOf(const SandboxSpec& spec);

}  // namespace sandy
