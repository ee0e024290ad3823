#pragma once

#include <string>

#include "client/common/json.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::client {

// "missing", "outdated" or "ready".
std::string StateName(const v1::Image& image);

// The state's name, and for an outdated image whether runs go on.
std::string DescribeState(const v1::Image& image);

Json ToJson(const v1::Image& image);

}  // namespace sandy::client
