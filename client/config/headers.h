// The headers that the gateway adds for a remote server, from its entry's `headers` and `auth`.
#pragma once

#include <string>
#include <vector>

#include "client/config/config.h"
#include "client/config/document.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::config {

// Reads text in which each "${NAME}" stands for that variable. A fault never quotes it.
std::string ReadTemplate(const Field& field);

// Replaces each reference in what ReadTemplate gave. It fails as Resolve does.
absl::StatusOr<std::string> Expand(const std::string& text, absl::string_view needed_by,
                                   const client::Environment& environment);

std::vector<Header> ReadHeaders(const Field& headers);

// Resolves the references. For OAuth it only names the login, and client::AddServerCredentials adds
// the token.
absl::Status AddHeaders(const Config& config, const ServerConfig& server,
                        const client::Environment& environment, v1::McpRemote& remote);

// The user's variables whose values go to a remote server, or to its OAuth provider.
std::vector<std::string> VariablesSentFor(const ServerConfig& server);

// A printable phrase for each thing that is sent, such as "the header X-Key, from $KEY". None holds
// a secret.
std::vector<std::string> DescribeCredentials(const ServerConfig& server);

}  // namespace sandy::config
