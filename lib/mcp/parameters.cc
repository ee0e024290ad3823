#include "lib/mcp/parameters.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "lib/base/text.h"

namespace sandy::mcp {
namespace {

using Type = Parameter::Type;
using Value = Arguments::Value;

constexpr size_t kMaxProblems = 10;
// A model pays for every character of a schema, and is unlikely to exceed a higher maximum.
constexpr uint64_t kHighestListedMaximum = 1000;
// Gemini CLI adds this to every tool's schema, to order its own calls, and then sends it on.
constexpr absl::string_view kGeminiArgument = "wait_for_previous";

Json PropertySchema(const Parameter& parameter) {
  Json schema;
  switch (parameter.type) {
    case Type::kString:
      schema = {{"type", "string"}};
      if (!parameter.choices.empty()) schema["enum"] = parameter.choices;
      break;
    case Type::kInteger:
      schema = {{"type", "integer"}};
      if (parameter.maximum <= kHighestListedMaximum) schema["maximum"] = parameter.maximum;
      break;
    case Type::kBoolean:
      schema = {{"type", "boolean"}};
      break;
    case Type::kStrings:
      schema = {{"type", "array"}, {"items", {{"type", "string"}}}};
      if (!parameter.choices.empty()) schema["items"]["enum"] = parameter.choices;
      break;
    case Type::kObject:
      schema = InputSchema(parameter.members);
      break;
    case Type::kObjects:
      schema = {{"type", "array"}, {"items", InputSchema(parameter.members)}};
      break;
    case Type::kAnyObject:
      schema = {{"type", "object"}, {"additionalProperties", true}};
      break;
  }
  if (!parameter.description.empty()) schema["description"] = parameter.description;
  return schema;
}

std::string Names(const std::vector<Parameter>& parameters) {
  return absl::StrJoin(parameters, ", ",
                       [](std::string* out, const Parameter& each) { *out += each.name; });
}

std::string Expectation(const Parameter& parameter) {
  switch (parameter.type) {
    case Type::kInteger:
      return absl::StrCat("a whole number from 0 to ", parameter.maximum);
    case Type::kBoolean:
      return "true or false";
    case Type::kStrings:
      return parameter.choices.empty()
                 ? "an array of strings"
                 : "an array of any of " + absl::StrJoin(parameter.choices, ", ");
    case Type::kObject:
      return "an object with any of " + Names(parameter.members);
    case Type::kObjects:
      return "an array of objects with " + Names(parameter.members);
    case Type::kAnyObject:
      return "an object";
    case Type::kString:
      break;
  }
  return parameter.choices.empty() ? "a string"
                                   : "one of " + absl::StrJoin(parameter.choices, ", ");
}

// Free text is kept as it is. One of a fixed set of words may differ in case, and have spaces
// around.
std::optional<std::string> Choose(const Parameter& parameter, const std::string& text) {
  if (parameter.choices.empty()) return text;
  for (const std::string& choice : parameter.choices) {
    if (absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(text), choice)) return choice;
  }
  return std::nullopt;
}

std::optional<Value> ToString(const Parameter& parameter, const Json& value) {
  if (!value.is_string()) return std::nullopt;
  return Choose(parameter, value.get_ref<const std::string&>());
}

std::optional<Value> ToInteger(const Parameter& parameter, const Json& value) {
  const double number = value.is_number() ? value.get<double>() : -1;
  if (number < 0 || number > static_cast<double>(parameter.maximum) ||
      number != std::floor(number)) {
    return std::nullopt;
  }
  return static_cast<uint64_t>(number);
}

std::optional<Value> ToStrings(const Parameter& parameter, const Json& value) {
  if (!value.is_array()) return std::nullopt;
  std::vector<std::string> strings;
  for (const Json& item : value) {
    // Integers and booleans convert to text unambiguously. 1.10 and null do not, so they are
    // rejected.
    if (!item.is_string() && !item.is_number_integer() && !item.is_boolean()) return std::nullopt;
    std::optional<std::string> text =
        Choose(parameter, item.is_string() ? item.get<std::string>() : Serialize(item));
    if (!text) return std::nullopt;
    strings.push_back(*std::move(text));
  }
  return strings;
}

// Parses a string as JSON, and returns null if that fails. Other values are returned unchanged.
Json Unwrap(const Json& given) {
  return given.is_string() ? ParseStrictly(given.get_ref<const std::string&>()).value_or(Json())
                           : given;
}

// Python spells its booleans True and False.
Json Lowered(const Json& given) {
  return given.is_string() ? Json(absl::AsciiStrToLower(given.get<std::string>())) : given;
}

// For a parameter with fixed choices, also accepts one word or comma-separated words as a list.
Json ToList(const Parameter& parameter, const Json& given) {
  Json list = Unwrap(given);
  if (list.is_array() || !given.is_string() || parameter.choices.empty()) return list;
  list = Json::array();
  for (const absl::string_view word : absl::StrSplit(given.get_ref<const std::string&>(), ',')) {
    list.push_back(std::string(word));
  }
  return list;
}

std::optional<Value> Convert(const Parameter& parameter, const Json& given) {
  switch (parameter.type) {
    case Type::kString:
      return ToString(parameter, given);
    case Type::kInteger:
      return ToInteger(parameter, Unwrap(given));
    case Type::kStrings:
      return ToStrings(parameter, ToList(parameter, given));
    case Type::kBoolean:
      if (const Json value = Unwrap(Lowered(given)); value.is_boolean()) return value.get<bool>();
      break;
    case Type::kAnyObject:
      if (const Json value = Unwrap(given); value.is_object()) return Serialize(value);
      break;
    case Type::kObject:
    case Type::kObjects:
      break;
  }
  return std::nullopt;
}

// Some clients fill in every parameter, and give those that they do not use as "".
bool IsAbsent(const Parameter& parameter, const Json& given) {
  const bool free_text = parameter.type == Type::kString && parameter.choices.empty();
  return given.is_null() ||
         (!free_text && given.is_string() && given.get_ref<const std::string&>().empty());
}

std::string Describe(const Json& value) {
  if (value.is_string()) return Quote(value.get_ref<const std::string&>());
  const std::string text = Serialize(value);
  return text.size() <= 60 ? text : absl::StrCat("this ", value.type_name());
}

// An argument that was ignored could send a query to the wrong account or region.
void FindUnknown(const std::vector<Parameter>& parameters, const Json& given,
                 const std::string& prefix, std::vector<std::string>& problems) {
  // Some clients invent an argument for a tool that has none.
  if (parameters.empty()) return;
  for (const auto& member : given.items()) {
    if (prefix.empty() && member.key() == kGeminiArgument) continue;
    if (std::ranges::count(parameters, member.key(), &Parameter::name) == 0 &&
        problems.size() < kMaxProblems) {
      problems.push_back(absl::StrCat(Quote(prefix + member.key()), " is unknown (this ",
                                      prefix.empty() ? "tool" : "object", " takes ",
                                      Names(parameters), ")"));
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
  arguments.Read(parameters, given, "", problems);
  if (problems.empty()) return arguments;
  return absl::InvalidArgumentError("invalid arguments: " + absl::StrJoin(problems, "; "));
}

void Arguments::Read(const std::vector<Parameter>& parameters, const Json& given,
                     const std::string& prefix, std::vector<std::string>& problems) {
  for (const Parameter& parameter : parameters) {
    const std::string name = prefix + parameter.name;
    const Json& raw = Member(given, parameter.name.c_str());
    if (IsAbsent(parameter, raw)) {
      if (parameter.required) {
        problems.push_back(
            absl::StrCat(Quote(place_ + name), " is required (", Expectation(parameter), ")"));
      }
    } else if (parameter.type == Type::kObject && Unwrap(raw).is_object()) {
      Read(parameter.members, Unwrap(raw), name + ".", problems);
    } else if (parameter.type == Type::kObjects && Unwrap(raw).is_array()) {
      ReadObjects(parameter, Unwrap(raw), name, problems);
    } else if (std::optional<Value> value = Convert(parameter, raw)) {
      values_.emplace(name, *std::move(value));
    } else {
      problems.push_back(absl::StrCat(Quote(place_ + name), " must be ", Expectation(parameter),
                                      ", not ", Describe(raw)));
    }
  }
  FindUnknown(parameters, given, place_ + prefix, problems);
}

void Arguments::ReadObjects(const Parameter& parameter, const Json& list, const std::string& name,
                            std::vector<std::string>& problems) {
  std::vector<Arguments> objects;
  for (size_t i = 0; i < list.size() && problems.size() < kMaxProblems; ++i) {
    const std::string place = absl::StrCat(place_, name, "[", i, "]");
    const Json given = Unwrap(list[i]);
    if (!given.is_object()) {
      problems.push_back(absl::StrCat(Quote(place), " must be an object, not ", Describe(list[i])));
      continue;
    }
    Arguments& object = objects.emplace_back();
    object.place_ = place + ".";
    object.Read(parameter.members, given, "", problems);
  }
  values_.emplace(name, std::move(objects));
}

std::optional<std::string> Arguments::OptionalString(const std::string& name) const {
  return values_.contains(name) ? std::optional(String(name)) : std::nullopt;
}

}  // namespace sandy::mcp
