#include "client/common/json.h"

#include <nlohmann/json.hpp>

namespace sandy::client {

Json ParseJson(const std::string& text) {
  constexpr int kMaxDepth = 64;
  bool too_deep = false;
  const auto keep = [&too_deep](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    too_deep = too_deep || depth > kMaxDepth;
    return depth <= kMaxDepth;
  };
  Json value = Json::parse(text, keep, /*allow_exceptions=*/false);
  return too_deep || value.is_discarded() ? Json() : std::move(value);
}

std::string DumpJson(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

std::string StringMember(const Json& object, const char* key) {
  const auto member = object.find(key);
  return member != object.end() && member->is_string() ? member->get<std::string>() : "";
}

}  // namespace sandy::client
