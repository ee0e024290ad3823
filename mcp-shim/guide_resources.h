#pragma once

#include "lib/mcp/server.h"

namespace sandy::guides {

// Adds every guide as a resource, and the tool `prime`.
mcp::Service WithGuides(mcp::Service service);

}  // namespace sandy::guides
