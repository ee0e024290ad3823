#pragma once

#include "gateway/run.h"

namespace sandy::gateway {

// Gets the credentials, and tells sandyd them or why there are none. sandyd limits the time.
Task<void> AnswerFetchCredentials(const SharedState& shared, FetchCredentials request);

}  // namespace sandy::gateway
