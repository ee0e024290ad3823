#pragma once

#include <string>

#include <nlohmann/json_fwd.hpp>

namespace sandy::client {

// Keeps members in the order written, so that a reader meets the important ones first.
using Json = nlohmann::ordered_json;

// Null if `text` is not JSON, or is nested too deeply to copy and print safely.
Json ParseJson(const std::string& text);

// One line of valid UTF-8, whatever bytes the strings hold.
std::string DumpJson(const Json& value);

// The member `key` of `object` if it is a string, and otherwise empty.
std::string StringMember(const Json& object, const char* key);

}  // namespace sandy::client
