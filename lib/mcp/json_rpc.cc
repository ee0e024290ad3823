#include "lib/mcp/json_rpc.h"

#include <set>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "lib/base/text.h"

namespace sandy::mcp {
namespace {

constexpr size_t kEscapeBytes = 6;

// Applies the limits before any tree is built.
class LimitChecker final : public Json::json_sax_t {
 public:
  bool null() override { return Value(); }
  bool boolean(bool /*value*/) override { return Value(); }
  bool number_integer(number_integer_t /*value*/) override { return Value(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return Value(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return Value(); }
  bool string(string_t& /*value*/) override { return Value(); }
  bool binary(binary_t& /*value*/) override { return Value(); }
  bool start_object(size_t /*size*/) override { return Enter(); }
  bool start_array(size_t /*size*/) override { return Enter(); }
  bool end_object() override { return Leave(); }
  bool end_array() override { return Leave(); }

  bool key(string_t& name) override {
    if (!keys_.back().insert(name).second) return Refuse("the key " + Quote(name) + " is repeated");
    return keys_.back().size() <= kMaxMembers ||
           Refuse(absl::StrCat("an object has more than ", kMaxMembers, " members"));
  }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    status_ = absl::DataLossError(absl::StrCat("invalid JSON at byte ", position));
    return false;
  }

  const absl::Status& status() const { return status_; }

 private:
  bool Value() {
    return ++values_ <= kMaxValues ||
           Refuse(absl::StrCat("the message has more than ", kMaxValues, " values"));
  }

  bool Enter() {
    if (keys_.size() == kMaxDepth) {
      return Refuse(absl::StrCat("the message is nested more than ", kMaxDepth, " deep"));
    }
    keys_.emplace_back();
    return Value();
  }

  bool Leave() {
    keys_.pop_back();
    return true;
  }

  bool Refuse(const std::string& reason) {
    status_ = absl::InvalidArgumentError(reason);
    return false;
  }

  std::vector<std::set<std::string>> keys_;  // Of each open container.
  size_t values_ = 0;
  absl::Status status_;
};

// Whether `text` has an escape from \uD800 to \uDBFF at `at`, or with `is_low` one from there to
// \uDFFF.
bool IsSurrogate(absl::string_view text, size_t at, bool is_low) {
  const absl::string_view unit = absl::ClippedSubstr(text, at, kEscapeBytes);
  return unit.size() == kEscapeBytes && absl::StartsWithIgnoreCase(unit, "\\ud") &&
         absl::StrContains(is_low ? "cdefCDEF" : "89abAB", unit[3]);
}

// JSON allows half of a pair, which JavaScript writes for a string that was cut inside an emoji.
// The parser does not, so each becomes U+FFFD.
std::string WithoutLoneSurrogates(std::string text) {
  for (size_t at = text.find('\\'); at != text.npos; at = text.find('\\', at + 2)) {
    if (IsSurrogate(text, at, false) && IsSurrogate(text, at + kEscapeBytes, true)) {
      at += kEscapeBytes;
    } else if (IsSurrogate(text, at, false) || IsSurrogate(text, at, true)) {
      text.replace(at, kEscapeBytes, "\\uFFFD");
    }
  }
  return text;
}

}  // namespace

absl::StatusOr<Json> ParseStrictly(absl::string_view given) {
  const std::string text = WithoutLoneSurrogates(std::string(given));
  // The parser would take a NUL for the end, and ignore what follows.
  if (absl::StrContains(text, '\0'))
    return absl::DataLossError("invalid JSON: it holds a NUL byte");
  LimitChecker inspector;
  if (!Json::sax_parse(text.begin(), text.end(), &inspector)) return inspector.status();
  return Json::parse(text.begin(), text.end(), nullptr, /*allow_exceptions=*/false);
}

std::string Serialize(const Json& message) {
  return message.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

const Json& Member(const Json& object, const char* key) {
  static const Json absent;
  const auto member = object.find(key);
  return member != object.end() ? *member : absent;
}

bool IsId(const Json& value) { return value.is_string() || value.is_number_integer(); }

Json ResultMessage(const Json& id, Json result) {
  return {{"jsonrpc", "2.0"}, {"id", id}, {"result", std::move(result)}};
}

Json ErrorMessage(const Json& id, int code, absl::string_view message) {
  return {{"jsonrpc", "2.0"},
          {"id", id},
          {"error", {{"code", code}, {"message", std::string(message)}}}};
}

}  // namespace sandy::mcp
