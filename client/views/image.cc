#include "client/views/image.h"

#include <absl/strings/ascii.h>
#include <nlohmann/json.hpp>

#include "lib/base/time.h"

namespace sandy::client {

std::string StateName(const v1::Image& image) {
  return absl::AsciiStrToLower(v1::Image::State_Name(image.state()));
}

std::string DescribeState(const v1::Image& image) {
  if (image.state() != v1::Image::OUTDATED) return StateName(image);
  return image.usable() ? "outdated, but runs use it until a new one is built"
                        : "outdated, and runs are refused until a new one is built";
}

Json ToJson(const v1::Image& image) {
  Json json = {
      {"state", StateName(image)}, {"usable", image.usable()}, {"building", image.building()}};
  if (image.id().empty()) return json;
  json["id"] = image.id();
  json["createdAt"] = FormatTimestamp(absl::FromUnixMillis(image.created_at_ms()));
  json["nodeVersion"] = image.node_version();
  json["files"] = image.files();
  json["bytes"] = image.bytes();
  return json;
}

}  // namespace sandy::client
