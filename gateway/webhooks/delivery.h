#pragma once

#include "gateway/run.h"

namespace sandy::gateway {

// Posts to the webhook, tries again if that may help, and tells sandyd how it ended. It follows no
// redirect, and reads only the head of a reply.
Task<void> DeliverToWebhook(const SharedState& shared, CallWebhook call);

}  // namespace sandy::gateway
