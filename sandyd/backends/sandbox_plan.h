// The inside of a sandbox, which is the same on every back end.
#pragma once

#include "sandyd/backends/backend.h"
#include "sandyd/jails/plan.h"

namespace sandy {

enum class ImagePlace {
  kBound,   // The plan mounts it.
  kInRoot,  // It is the container's root already.
};

// Returns a plan that is complete except for sandy-init's descriptors.
absl::StatusOr<JailPlan> PlanSandbox(const Installation& installation, const SandboxSpec& spec,
                                     uid_t uid, ImagePlace image_place);

// Returns the spec's launch command, adjusted to the sandbox's file layout.
absl::StatusOr<guest::Launch> LaunchOf(const SandboxSpec& spec);

}  // namespace sandy
