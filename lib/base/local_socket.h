// Unix sockets.
#pragma once

#include <sys/socket.h>

#include <string>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace sandy {

absl::StatusOr<UniqueFd> ConnectLocal(const std::string& path);

// The other end's process and ids, as the kernel noted them.
absl::StatusOr<ucred> PeerOf(int socket);

}  // namespace sandy
