#include "client/views/image.h"

#include <absl/strings/ascii.h>
#include <nlohmann/json.hpp>

#include "lib/base/time.h"

namespace sandy::client {

std::string StateName(const v1::Image& image) {
  return absl::AsciiStrToLower(v1::Image::State_Name(image.state()));
}

Json ToJson(const v1::Image& image) {
  Json json = {{"state", StateName(image)}, {"building", image.building()}};
  if (image.id().empty()) return json;
  json["id"] = image.id();
  json["createdAt"] = FormatTimestamp(absl::FromUnixMillis(image.created_at_ms()));
  json["nodeVersion"] = image.node_version();
  json["files"] = image.files();
  json["bytes"] = image.bytes();
  return json;
}

}  // namespace sandy::client
