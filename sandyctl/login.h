#pragma once

#include "client/config/config.h"
#include "client/oauth/login.h"

namespace sandy::ctl {

// Logs in to a server that uses OAuth, with prompts on stderr. It need not be in a config yet.
absl::StatusOr<oauth::LoginSummary> LogInOnTerminal(const config::ServerConfig& server,
                                                    bool use_device_code);

}  // namespace sandy::ctl
