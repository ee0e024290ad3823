// The policy's `oidc` block, and the fields that name remote users.
#pragma once

#include <set>
#include <string>

#include "policy/config_location.h"

namespace sandy::policy {

// Checks the block of one file. `earlier` is that of the files before it, which it adds to.
absl::Status CheckOidc(const v1::OidcSettings& part, const v1::OidcSettings& earlier,
                       const ConfigLocation& location);

void FillOidc(v1::OidcSettings& whole);

// Checks `oidc_groups` and `oidc_subjects`, of a grant and of its approvers.
absl::Status CheckRemoteNames(const v1::Grant& grant, const ConfigLocation& location);

bool NamesRemoteUsers(const v1::Grant& grant);

// Each group that a grant or its approvers name.
std::set<std::string> RemoteGroupsIn(const v1::Policy& policy);

// Whether `text` can be a subject, a group or a name: one line of at most 255 bytes that shows as
// it is.
bool IsClaimText(const std::string& text);

}  // namespace sandy::policy
