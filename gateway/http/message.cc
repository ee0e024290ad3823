#include "gateway/http/message.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "lib/base/text.h"

namespace sandy::gateway {

bool Headers::Has(absl::string_view name) const {
  return std::ranges::any_of(fields_, [&](const Header& field) { return field.name == name; });
}

absl::string_view Headers::Get(absl::string_view name) const {
  for (const Header& field : fields_) {
    if (field.name == name) return field.value;
  }
  return {};
}

void Headers::Add(absl::string_view name, absl::string_view value) {
  fields_.push_back({absl::AsciiStrToLower(name), std::string(value)});
}

void Headers::Set(absl::string_view name, absl::string_view value) {
  Remove(name);
  Add(name, value);
}

void Headers::Remove(absl::string_view name) {
  std::erase_if(fields_, [&](const Header& field) { return field.name == name; });
}

std::string ServerAddress::HostAndPort() const {
  return absl::StrCat(absl::StrContains(host, ':') ? "[" + host + "]" : host, ":", port);
}

std::string ServerAddress::HostHeader() const {
  const std::string both = HostAndPort();
  return port == (tls ? 443 : 80) ? both.substr(0, both.rfind(':')) : both;
}

std::string MediaType(const Headers& headers) {
  const absl::string_view value = headers.Get("content-type");
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(value.substr(0, value.find(';'))));
}

std::string JsonString(absl::string_view text) {
  return "\"" + absl::StrReplaceAll(Printable(text), {{"\\", "\\\\"}, {"\"", "\\\""}}) + "\"";
}

absl::string_view StatusName(int status) {
  switch (status) {
    case 401:
      return "Unauthorized";
    case 403:
      return "Forbidden";
    case kReplyLost:
      return "ReplyLost";
    case 502:
      return "BadGateway";
    case 503:
      return "ServiceUnavailable";
    case 504:
      return "GatewayTimeout";
    default:
      return "";
  }
}

}  // namespace sandy::gateway
