#include "sandyd/audit/envelope.h"

#include <charconv>

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

namespace sandy::audit {
namespace {

constexpr size_t kHashBytes = 64;

// Each of these consumes `opening` and the value after it from the front of `rest`.
template <typename Number>
bool TakeNumber(absl::string_view& rest, absl::string_view opening, Number& value) {
  if (!absl::ConsumePrefix(&rest, opening)) return false;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), value);
  rest.remove_prefix(end - rest.begin());
  return error == std::errc();
}

bool TakeText(absl::string_view& rest, absl::string_view opening, absl::string_view& value) {
  if (!absl::ConsumePrefix(&rest, opening)) return false;
  size_t end = 0;
  while (end < rest.size() && rest[end] != '"') end += rest[end] == '\\' ? 2 : 1;
  if (end >= rest.size()) return false;
  value = rest.substr(0, end);
  rest.remove_prefix(end + 1);
  return true;
}

bool TakeLastHash(absl::string_view& rest, absl::string_view opening, absl::string_view& value) {
  if (!absl::ConsumeSuffix(&rest, "\"") || rest.size() < kHashBytes) return false;
  value = rest.substr(rest.size() - kHashBytes);
  rest.remove_suffix(kHashBytes);
  return absl::ConsumeSuffix(&rest, opening);
}

}  // namespace

std::optional<Envelope> Envelope::Read(absl::string_view line) {
  Envelope read = {};
  if (!absl::ConsumeSuffix(&line, "}") || !TakeLastHash(line, R"(,"hash":")", read.hash)) {
    return std::nullopt;
  }
  read.hashed = line;
  absl::string_view unused;
  if (!TakeLastHash(line, R"(,"prev":")", read.prev) || !TakeNumber(line, R"({"seq":)", read.seq) ||
      !TakeText(line, R"(,"at":")", read.at) || !TakeText(line, R"(,"type":")", read.type) ||
      !TakeNumber(line, R"(,"uid":)", read.uid) || !TakeText(line, R"(,"user":")", unused)) {
    return std::nullopt;
  }
  TakeText(line, R"(,"session":")", read.session);
  TakeText(line, R"(,"run":")", read.run);
  TakeText(line, R"(,"scriptSha256":")", unused);
  if (!absl::ConsumePrefix(&line, R"(,"data":)")) return std::nullopt;
  read.data = line;
  return read;
}

// Keys are Sandy's own, `data` has no object in it, and a quote in a value is escaped. So no value
// can pass for a key.
absl::string_view Envelope::Text(absl::string_view key) const {
  const std::string opening = absl::StrCat("\"", key, "\":\"");
  absl::string_view rest = absl::ClippedSubstr(data, data.find(opening));
  absl::string_view value;
  TakeText(rest, opening, value);
  return value;
}

uint64_t Envelope::Number(absl::string_view key) const {
  const std::string opening = absl::StrCat("\"", key, "\":");
  absl::string_view rest = absl::ClippedSubstr(data, data.find(opening));
  uint64_t value = 0;
  TakeNumber(rest, opening, value);
  return value;
}

absl::string_view Envelope::Outcome() const {
  if (type == "rpc_refused") return "refused";
  return Text(type == "request" || type == "approval_decision" ? "decision" : "outcome");
}

}  // namespace sandy::audit
