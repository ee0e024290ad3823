// The credentials and the server config that a grant holds for its users.
#pragma once

#include <sys/types.h>

#include <string>

#include "lib/base/status.h"
#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

class ConfigLocation;

// Call this once the rest of the grant's blocks have been checked.
absl::Status CheckGrantCredentials(const v1::Grant& grant, const ConfigLocation& location);

// The block whose credentials have this name, or null.
const v1::KubernetesGrant* FindClusterCredentials(const v1::Grant& grant, const std::string& name);

// The RoleSessionName of the user with this uid and Caller::Label. No two users have the same one.
// It is the user's plain name where that can mean nobody else, and otherwise ends in "=UID".
std::string RoleSessionName(uid_t uid, absl::string_view label);

// Removes all that says where these secrets come from.
void HideCredentialSources(v1::Grant& grant);

}  // namespace sandy::policy
