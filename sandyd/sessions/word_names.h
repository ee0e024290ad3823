#pragma once

#include <string>

namespace sandy {

// Three random words, such as "calm-otter-ridge".
std::string RandomSessionName();

}  // namespace sandy
