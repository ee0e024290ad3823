#pragma once

#include <string>

#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

// The JSON that a webhook is sent, in the format that `call` asks for.
std::string WebhookBody(const CallWebhook& call);

}  // namespace sandy::gateway
