// The result of sandy_access and `sandyctl access`.
#pragma once

#include <string>

#include "client/access/overview.h"
#include "client/common/json.h"

namespace sandy::client {

struct AccessSelection {
  // Keeps only the accounts, profiles, contexts, clusters and hosts that have this text, in any
  // case.
  std::string filter;
  bool all = false;  // Otherwise a long list is cut short, and `omitted` counts the rest.
};

// Members that would be empty are left out.
Json ToJson(const AccessOverview& overview, const AccessSelection& selection);

}  // namespace sandy::client
