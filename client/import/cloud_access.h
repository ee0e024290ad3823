// An imported server's access to AWS and Kubernetes.
#pragma once

#include <string>
#include <vector>

#include "client/config/config.h"
#include "client/import/proposal.h"

namespace sandy::importer {

// Something that a file asks for, and the user has not allowed.
struct Request {
  std::string flag;  // With its value, ready for a shell.
  std::string question;
};

// Gives the access that the flags allow to the only server, or to each that seems to want it. For
// one that seems to and has no flag, it asks, or leaves a note. A vendor's own variables for
// credentials are dropped. INVALID_ARGUMENT if a flag fits no server.
absl::Status SetCloudAccess(const Options& options, const Ask& ask, Proposal& proposal);

// Each account and cluster that `server` would read, and that no flag allows.
std::vector<Request> UnallowedReads(const config::ServerConfig& server, const Flags& flags);

// Such as "AWS, with your profile prod".
std::vector<std::string> DescribeCloudAccess(const config::ServerConfig& server);

}  // namespace sandy::importer
