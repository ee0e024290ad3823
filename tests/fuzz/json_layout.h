#pragma once

// Read before every source that Clang compiles for the fuzzers. nlohmann-json 3.11 uses this
// attribute with GCC alone, and the two compilers' code must agree on an object's size.
#include <nlohmann/detail/macro_scope.hpp>
#undef JSON_NO_UNIQUE_ADDRESS
#define JSON_NO_UNIQUE_ADDRESS [[no_unique_address]]
