#include "client/common/yaml.h"

#include <yaml-cpp/yaml.h>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "lib/base/limits.h"

namespace sandy::client {
namespace {

// Aliases can form a cycle, or make a small file enormous.
constexpr int kMaxDepth = 32;
constexpr size_t kMaxExpandedBytes = 32 * kMiB;
constexpr size_t kBytesPerNode = 128;

absl::Status FaultAt(const YAML::Mark& mark, absl::string_view fault) {
  return absl::InvalidArgumentError(absl::StrCat("line ", mark.line + 1, ": ", fault));
}

// NOLINTBEGIN(misc-no-recursion): kMaxDepth bounds it.
class Converter {
 public:
  explicit Converter(std::string typed_key) : typed_key_(std::move(typed_key)) {}

  absl::StatusOr<Json> Convert(const YAML::Node& node, int depth, bool typed) {
    bytes_ += kBytesPerNode + node.Scalar().size();
    if (depth > kMaxDepth || bytes_ > kMaxExpandedBytes) {
      return FaultAt(node.Mark(), "it is nested too deeply, or its aliases make it too large");
    }
    if (node.IsMap()) return ConvertMap(node, depth, typed);
    if (node.IsScalar()) {
      const bool unquoted = node.Tag() == "?";
      Json value = typed && unquoted ? ParseJson(node.Scalar()) : Json();
      return value.is_number() || value.is_boolean() ? std::move(value) : Json(node.Scalar());
    }
    Json list;
    for (const YAML::Node& item : node) {
      ASSIGN_OR_RETURN(Json value, Convert(item, depth + 1, typed));
      list.push_back(std::move(value));
    }
    return node.IsSequence() && list.is_null() ? Json::array() : std::move(list);
  }

 private:
  absl::StatusOr<Json> ConvertMap(const YAML::Node& node, int depth, bool typed) {
    Json map = Json::object();
    for (const auto& member : node) {
      const std::string key = member.first.Scalar();
      if (map.contains(key)) return FaultAt(member.first.Mark(), "this key is repeated; keep one");
      bytes_ += key.size();
      ASSIGN_OR_RETURN(map[key], Convert(member.second, depth + 1, typed || key == typed_key_));
    }
    if (!map.contains("<<")) return map;
    const Json bases = map["<<"].is_array() ? map["<<"] : Json::array({map["<<"]});
    map.erase("<<");
    for (const Json& base : bases) {
      if (!base.is_object()) return FaultAt(node.Mark(), "\"<<\" must name a mapping");
      for (const auto& member : base.items()) {
        if (!map.contains(member.key())) map[member.key()] = member.value();
      }
    }
    return map;
  }

  const std::string typed_key_;
  size_t bytes_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

absl::StatusOr<Json> ParseYaml(const std::string& text, const std::string& typed_key) {
  try {
    return Converter(typed_key).Convert(YAML::Load(text), 0, /*typed=*/false);
  } catch (const YAML::Exception& error) {
    return FaultAt(error.mark, "this is not valid YAML");
  }
}

}  // namespace sandy::client
