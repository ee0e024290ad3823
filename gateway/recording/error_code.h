#pragma once

#include <string>

#include "gateway/http/message.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

// Whether a reply with this status can be an error. S3 sends some errors after a 200.
bool MayBeError(const Intent& intent, int status);

// The server's own name for the error, or an empty one. The body may be only its start.
std::string ErrorCodeOfReply(const Intent& intent, const Response& reply);

}  // namespace sandy::gateway
