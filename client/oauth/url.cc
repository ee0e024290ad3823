#include "client/oauth/url.h"

#include <algorithm>
#include <memory>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "client/common/libcurl.h"
#include "lib/base/limits.h"

namespace sandy::oauth {
namespace {

constexpr size_t kMaxUrlBytes = 4 * kKiB;

using CurlText = std::unique_ptr<char, void (*)(void*)>;

std::string FormUnescape(std::string text) {
  std::ranges::replace(text, '+', ' ');
  int size = 0;
  const CurlText plain(
      client::Curl().easy_unescape(nullptr, text.c_str(), static_cast<int>(text.size()), &size),
      client::Curl().free);
  return plain ? std::string(plain.get(), size) : "";
}

}  // namespace

absl::StatusOr<Url> Url::Parse(absl::string_view text) {
  text = text.substr(0, text.find('#'));
  const size_t host = std::min(text.find("://"), text.size()) + 3;
  const absl::string_view origin = text.substr(0, text.find_first_of("/?", host));
  const absl::StatusOr<policy::Endpoint> at = policy::Endpoint::Parse(origin);
  if (!at.ok() || text.size() > kMaxUrlBytes || !std::ranges::all_of(text, absl::ascii_isgraph)) {
    return absl::AbortedError("it is not an http or https URL in ASCII, with no user name");
  }
  const std::pair<std::string, std::string> rest =
      absl::StrSplit(text.substr(origin.size()), absl::MaxSplits('?', 1));
  return Url{*at, rest.first, rest.second};
}

std::string Url::Origin() const {
  const std::string host = absl::StrContains(at.host, ':') ? "[" + at.host + "]" : at.host;
  const bool is_default = at.port == (at.tls ? 443 : 80);
  return absl::StrCat(at.tls ? "https://" : "http://", host,
                      is_default ? "" : absl::StrCat(":", at.port));
}

std::string Url::Text() const {
  return absl::StrCat(Origin(), path, query.empty() ? "" : "?", query);
}

std::string FormEscape(const std::string& text) {
  const CurlText escaped(
      client::Curl().easy_escape(nullptr, text.c_str(), static_cast<int>(text.size())),
      client::Curl().free);
  return escaped ? escaped.get() : "";
}

std::string EncodeForm(const Form& form) {
  std::string text;
  for (const auto& [name, value] : form) {
    if (!value.empty())
      absl::StrAppend(&text, text.empty() ? "" : "&", name, "=", FormEscape(value));
  }
  return text;
}

Form DecodeForm(absl::string_view text) {
  Form form;
  for (const absl::string_view field : absl::StrSplit(text, '&', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(field, absl::MaxSplits('=', 1));
    if (!form.emplace(FormUnescape(parts.first), FormUnescape(parts.second)).second) return {};
  }
  return form;
}

std::string FieldOf(const Form& form, const std::string& name) {
  const auto found = form.find(name);
  return found != form.end() ? found->second : "";
}

}  // namespace sandy::oauth
