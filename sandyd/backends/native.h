#pragma once

#include <memory>

#include "sandyd/backends/backend.h"
#include "sandyd/jails/jail.h"

namespace sandy {

// Sandboxes that are jails on the host's own kernel.
std::unique_ptr<Backend> MakeNativeBackend(const Installation& installation, Jailer& jailer);

}  // namespace sandy
