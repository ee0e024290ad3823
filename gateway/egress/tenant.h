// Stops a request from choosing a Prometheus or Loki tenant other than the policy's.
#pragma once

#include <absl/status/status.h>

#include "gateway/http/message.h"

namespace sandy::gateway {

// Whether its body holds parameters of a query, as a form. Such a body must be read whole.
bool IsQueryForm(const Request& request);

// Drops any header that could name a tenant, and refuses a request with such a parameter. A form
// body is refused unless it has been buffered (`holds_form`), since it could not be checked.
absl::Status RemoveTenantChoices(bool holds_form, Request& request);

}  // namespace sandy::gateway
