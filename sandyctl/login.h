#pragma once

#include "client/config/config.h"
#include "client/oauth/login.h"

namespace sandy::ctl {

// Logs in to a server that uses OAuth, with prompts on stderr. It need not be in a config yet.
// It asks before it sends one of the user's variables to a host that is not among `hosts`.
absl::StatusOr<oauth::LoginSummary> LogInOnTerminal(const config::ServerConfig& server,
                                                    bool use_device_code,
                                                    const std::vector<std::string>& hosts = {});

}  // namespace sandy::ctl
