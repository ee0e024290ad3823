// Holds a request to the tenant that the policy gives it.
#pragma once

#include <absl/status/status.h>

#include "gateway/http/message.h"

namespace sandy::gateway {

// Whether its body holds parameters of a query, as a form. Such a body must be read whole.
bool IsQueryForm(const Request& request);

// Drops each header that could name a tenant, and refuses each such parameter. A form is refused
// unless the request holds it.
absl::Status RemoveTenantChoices(bool holds_form, Request& request);

}  // namespace sandy::gateway
