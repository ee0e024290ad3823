#include "client/gather/canonical.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

namespace sandy::gather {
namespace {

using client::Json;

// ECMAScript's Number::toString, for a finite number.
std::string NumberText(double number) {
  if (number == 0) return "0";
  if (number < 0) return "-" + NumberText(-number);
  std::array<char, 32> buffer;
  // The fewest digits that give the number back, as "d.ddde+XX".
  char* const end =
      std::to_chars(buffer.begin(), buffer.end(), number, std::chars_format::scientific).ptr;
  char* const mark = std::find(buffer.begin(), end, 'e');
  std::string digits(buffer.begin(), mark);
  std::erase(digits, '.');
  int exponent = 0;
  std::from_chars(mark + (mark[1] == '+' ? 2 : 1), end, exponent);

  if (exponent < -6 || exponent > 20) {
    if (digits.size() > 1) digits.insert(1, ".");
    return absl::StrCat(digits, exponent < 0 ? "e" : "e+", exponent);
  }
  if (exponent < 0) return absl::StrCat("0.", std::string(-exponent - 1, '0'), digits);
  const size_t whole = exponent + 1;
  return digits.size() > whole ? digits.insert(whole, ".")
                               : digits.append(whole - digits.size(), '0');
}

// JavaScript compares UTF-16 code units. That is the order of UTF-8's bytes, except that U+E000 to
// U+FFFF, which start with these two bytes, come after the characters that need surrogates.
std::string SortKey(std::string key) {
  std::ranges::replace(key, '\xEE', '\xFE');
  std::ranges::replace(key, '\xEF', '\xFF');
  return key;
}

absl::Status Write(const Json& value, std::string& text);

absl::Status WriteObject(const Json& object, std::string& text) {
  std::map<std::string, Json::const_iterator> sorted;
  for (auto member = object.begin(); member != object.end(); ++member) {
    sorted.emplace(SortKey(member.key()), member);
  }
  text += '{';
  const char* separator = "";
  for (const auto& [order, member] : sorted) {
    absl::StrAppend(&text, std::exchange(separator, ","), client::DumpJson(member.key()), ":");
    RETURN_IF_ERROR(Write(*member, text));
  }
  text += '}';
  return absl::OkStatus();
}

absl::Status WriteNumber(const Json& number, std::string& text) {
  if (!std::isfinite(number.get<double>())) {
    return absl::InvalidArgumentError("a number is too large");
  }
  const std::string written = NumberText(number.get<double>());
  if (number.is_number_integer() && written != client::DumpJson(number)) {
    return absl::InvalidArgumentError(absl::StrCat(client::DumpJson(number),
                                                   " would reach the server as ", written,
                                                   "; write it as a string"));
  }
  text += written;
  return absl::OkStatus();
}

absl::Status Write(const Json& value, std::string& text) {
  if (value.is_object()) return WriteObject(value, text);
  if (value.is_number()) return WriteNumber(value, text);
  if (!value.is_array()) {
    text += client::DumpJson(value);
    return absl::OkStatus();
  }
  text += '[';
  const char* separator = "";
  for (const Json& item : value) {
    text += std::exchange(separator, ",");
    RETURN_IF_ERROR(Write(item, text));
  }
  text += ']';
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> CanonicalJson(const Json& value) {
  std::string text;
  RETURN_IF_ERROR(Write(value, text));
  return text;
}

}  // namespace sandy::gather
