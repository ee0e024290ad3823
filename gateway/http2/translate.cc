#include "gateway/http2/translate.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "gateway/http/http1.h"
#include "gateway/limits.h"
#include "lib/base/text.h"

namespace sandy::gateway {
namespace {

constexpr auto kPseudoFields =
    std::to_array<absl::string_view>({":method", ":scheme", ":authority", ":path"});
constexpr auto kConnectionHeaders = std::to_array<absl::string_view>(
    {"connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade"});

absl::Status Bad(absl::string_view why) {
  return absl::InvalidArgumentError(absl::StrCat("malformed HTTP/2 request: ", why));
}

bool IsAmong(const auto& names, absl::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

bool IsName(absl::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) ||
           absl::StrContains("!#$%&'*+-.^_`|~", c);
  });
}

bool IsValue(absl::string_view value) {
  return std::ranges::none_of(value, [](char c) { return absl::ascii_iscntrl(c) && c != '\t'; });
}

}  // namespace

void RequestTranslator::AddField(absl::string_view name, absl::string_view value) {
  if (status_.ok()) status_ = Add(name, value);
}

absl::Status RequestTranslator::Add(absl::string_view name, absl::string_view value) {
  bytes_ += name.size() + value.size();
  if (bytes_ > kMaxHeadBytes || ++count_ > kMaxHeaders) {
    return Bad(absl::StrCat("its head exceeds the limit of ", kMaxHeaders, " headers in ",
                            kMaxHeadBytes / kKiB, " KiB"));
  }
  if (IsAmong(kPseudoFields, name) || name == "host") {
    if (value.empty() || !std::ranges::all_of(value, absl::ascii_isgraph)) {
      return Bad(Quote(value) + " cannot be its " + std::string(name));
    }
    const auto known = pseudo_.emplace(name == "host" ? ":authority" : name, value).first;
    return known->second == value ? absl::OkStatus() : Bad("it has more than one " + known->first);
  }
  if (!IsName(name) || !IsValue(value) || IsAmong(kConnectionHeaders, name)) {
    return Bad("it cannot have the header " + Quote(name) + " with that value");
  }
  if (name == "content-length") {
    uint64_t length = 0;
    if (body_left_ || !std::ranges::all_of(value, absl::ascii_isdigit) ||
        !absl::SimpleAtoi(value, &length)) {
      return Bad("its content-length must be one number");
    }
    body_left_ = length;
  }
  // Flow control does the work of Expect, so no interim response needs translating.
  if (name != "expect") absl::StrAppend(&lines_, name, ": ", value, "\r\n");
  return absl::OkStatus();
}

absl::StatusOr<std::string> RequestTranslator::Head(bool ended) {
  RETURN_IF_ERROR(status_);
  if (pseudo_.size() != kPseudoFields.size() || pseudo_[":scheme"] != "https") {
    return Bad("it needs a :method, an :authority, a :path and the :scheme https");
  }
  if (ended && !body_left_) body_left_ = 0;
  return absl::StrCat(pseudo_[":method"], " ", pseudo_[":path"],
                      " HTTP/1.1\r\nhost: ", pseudo_[":authority"], "\r\n", lines_,
                      body_left_ ? "" : "transfer-encoding: chunked\r\n",
                      "connection: close\r\n\r\n");
}

absl::StatusOr<std::string> RequestTranslator::Body(absl::string_view data, bool last) {
  if (!body_left_) return FormatChunk(data, last);
  if (last ? data.size() != *body_left_ : data.size() > *body_left_) {
    return Bad("its body is not as long as its content-length");
  }
  *body_left_ -= data.size();
  return std::string(data);
}

bool RequestTranslator::IsHead() const {
  const auto method = pseudo_.find(":method");
  return method != pseudo_.end() && method->second == "HEAD";
}

Headers ResponseFields(const Head& head) {
  Headers fields = {{":status", absl::StrCat(head.status)}};
  for (const auto& [name, value] : head.headers) {
    if (!IsAmong(kConnectionHeaders, name)) fields.Add(name, value);
  }
  return fields;
}

}  // namespace sandy::gateway
