#pragma once

#include <string>

#include "client/common/json.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::client {

// "missing", "outdated" or "ready".
std::string StateName(const v1::Image& image);

Json ToJson(const v1::Image& image);

}  // namespace sandy::client
