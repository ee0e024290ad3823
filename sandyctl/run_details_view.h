#pragma once

#include <string>

#include "client/common/json.h"

namespace sandy::ctl {

// The result of evidence::ReadRunDetails, for a terminal.
std::string FormatRunDetails(const client::Json& details);

}  // namespace sandy::ctl
