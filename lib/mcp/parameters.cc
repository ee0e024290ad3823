#include "lib/mcp/parameters.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "lib/base/text.h"

namespace sandy::mcp {
namespace {

using Type = Parameter::Type;
using Value = Arguments::Value;

constexpr size_t kMaxProblems = 10;

Json PropertySchema(const Parameter& parameter) {
  Json schema;
  switch (parameter.type) {
    case Type::kString:
      schema = {{"type", "string"}};
      if (!parameter.choices.empty()) schema["enum"] = parameter.choices;
      break;
    case Type::kInteger:
      schema = {{"type", "integer"}, {"minimum", 0}, {"maximum", parameter.maximum}};
      break;
    case Type::kBoolean:
      schema = {{"type", "boolean"}};
      break;
    case Type::kStrings:
      schema = {{"type", "array"}, {"items", {{"type", "string"}}}};
      break;
  }
  schema["description"] = parameter.description;
  return schema;
}

std::string Expectation(const Parameter& parameter) {
  switch (parameter.type) {
    case Type::kInteger:
      return absl::StrCat("a whole number from 0 to ", parameter.maximum);
    case Type::kBoolean:
      return "true or false";
    case Type::kStrings:
      return "an array of strings";
    case Type::kString:
      break;
  }
  return parameter.choices.empty() ? "a string"
                                   : "one of " + absl::StrJoin(parameter.choices, ", ");
}

std::optional<Value> ToString(const Parameter& parameter, const Json& value) {
  if (!value.is_string()) return std::nullopt;
  const auto& text = value.get_ref<const std::string&>();
  const bool allowed = parameter.choices.empty() || std::ranges::count(parameter.choices, text) > 0;
  return allowed ? std::optional<Value>(text) : std::nullopt;
}

std::optional<Value> ToInteger(const Parameter& parameter, const Json& value) {
  const double number = value.is_number() ? value.get<double>() : -1;
  if (number < 0 || number > static_cast<double>(parameter.maximum) ||
      number != std::floor(number)) {
    return std::nullopt;
  }
  return static_cast<uint64_t>(number);
}

std::optional<Value> ToStrings(const Json& value) {
  if (!value.is_array()) return std::nullopt;
  std::vector<std::string> strings;
  for (const Json& item : value) {
    // Integers and booleans have one spelling. 1.10 and null have none that is surely the one
    // meant.
    if (!item.is_string() && !item.is_number_integer() && !item.is_boolean()) return std::nullopt;
    strings.push_back(item.is_string() ? item.get<std::string>() : Serialize(item));
  }
  return strings;
}

std::optional<Value> Convert(const Parameter& parameter, const Json& given) {
  if (parameter.type == Type::kString) return ToString(parameter, given);
  const Json value = given.is_string()
                         ? ParseStrictly(given.get_ref<const std::string&>()).value_or(Json())
                         : given;
  if (parameter.type == Type::kInteger) return ToInteger(parameter, value);
  if (parameter.type == Type::kStrings) return ToStrings(value);
  return value.is_boolean() ? std::optional<Value>(value.get<bool>()) : std::nullopt;
}

std::string Describe(const Json& value) {
  if (value.is_string()) return Quote(value.get_ref<const std::string&>());
  const std::string text = Serialize(value);
  return text.size() <= 60 ? text : absl::StrCat("this ", value.type_name());
}

// An argument that was ignored could send a query to the wrong account or region.
void FindUnknown(const std::vector<Parameter>& parameters, const Json& given,
                 std::vector<std::string>& problems) {
  // Some clients invent an argument for a tool that has none.
  if (parameters.empty()) return;
  std::vector<std::string> names;
  names.reserve(parameters.size());
  for (const Parameter& parameter : parameters) names.push_back(parameter.name);
  for (const auto& member : given.items()) {
    if (std::ranges::count(names, member.key()) == 0 && problems.size() < kMaxProblems) {
      problems.push_back(absl::StrCat(Quote(member.key()), " is unknown (this tool takes ",
                                      absl::StrJoin(names, ", "), ")"));
    }
  }
}

}  // namespace

Json InputSchema(const std::vector<Parameter>& parameters) {
  Json schema = {{"type", "object"}, {"properties", Json::object()}};
  for (const Parameter& parameter : parameters) {
    schema["properties"][parameter.name] = PropertySchema(parameter);
    if (parameter.required) schema["required"].push_back(parameter.name);
  }
  return schema;
}

absl::StatusOr<Arguments> Arguments::Parse(const std::vector<Parameter>& parameters,
                                           const Json& given) {
  Arguments arguments;
  std::vector<std::string> problems;
  for (const Parameter& parameter : parameters) {
    const Json& raw = Member(given, parameter.name.c_str());
    if (raw.is_null()) {
      if (parameter.required) {
        problems.push_back(
            absl::StrCat(Quote(parameter.name), " is required (", Expectation(parameter), ")"));
      }
    } else if (std::optional<Value> value = Convert(parameter, raw)) {
      arguments.values_.emplace(parameter.name, *std::move(value));
    } else {
      problems.push_back(absl::StrCat(Quote(parameter.name), " must be ", Expectation(parameter),
                                      ", not ", Describe(raw)));
    }
  }
  FindUnknown(parameters, given, problems);
  if (problems.empty()) return arguments;
  return absl::InvalidArgumentError("invalid arguments: " + absl::StrJoin(problems, "; "));
}

std::optional<std::string> Arguments::OptionalString(const std::string& name) const {
  return values_.contains(name) ? std::optional(String(name)) : std::nullopt;
}

}  // namespace sandy::mcp
