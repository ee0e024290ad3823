// What an MCP server says about a token, or about a request without one.
#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "client/oauth/url.h"
#include "client/oauth/web.h"

namespace sandy::oauth {

// The parameters of the Bearer challenge in a WWW-Authenticate header, with names in lower case.
Form ParseBearerChallenge(absl::string_view header);

// Sends a request that changes nothing, and reads only the head of the reply. `request` may have
// headers and a timeout.
absl::StatusOr<client::HttpReply> Probe(Web& web, const Url& server, bool sse,
                                        client::HttpRequest request,
                                        const std::stop_token& stop = {});

}  // namespace sandy::oauth
