#pragma once

#include <memory>
#include <string>

#include "sandy/v1/policy.pb.h"
#include "sandyd/backends/backend.h"
#include "sandyd/jails/jail.h"

namespace sandy {

// Sandboxes that are QEMU guests, each inside a native sandbox. It keeps the guests' kernel in
// `folder`, and their disk with the image.
std::unique_ptr<Backend> MakeMicroVmBackend(const Installation& installation, Jailer& jailer,
                                            const v1::MicroVmSettings& settings,
                                            std::string folder);

}  // namespace sandy
