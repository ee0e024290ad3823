// Gives a remote server's entry the current token of the user's login.
#pragma once

#include <stop_token>
#include <string>

#include "client/common/environment.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::oauth {

// Whether config::ToMcpConfig has named a login for the server.
bool UsesLogin(const v1::McpServer& server);

// Call once, for a server that UsesLogin. Renews the token if it is near its end, or if the server
// refuses it. If there is none to be had, the remote's `absence` gives the command to run.
void AddToken(const std::string& config_path, const client::Environment& environment,
              const std::stop_token& stop, v1::McpServer& server);

}  // namespace sandy::oauth
