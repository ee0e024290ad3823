// What Sandy knows about AWS actions. Both take "service:Operation".
#pragma once

#include <absl/strings/string_view.h>

namespace sandy::policy {

// The reply holds keys or a token that work against AWS from anywhere.
bool ReturnsCredentials(absl::string_view action);

// Known to change nothing, consume nothing and return no secret. False when in doubt.
bool IsPlainRead(absl::string_view action);

}  // namespace sandy::policy
