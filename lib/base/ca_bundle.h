#pragma once

#include <string>

namespace sandy {

// The file in which this distribution keeps the CA certificates that it trusts. A library's own
// default is that of the distribution that built it, which may be another.
std::string SystemCaBundle();

}  // namespace sandy
