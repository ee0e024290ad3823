#include "mcp-http/pages/layout.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/time/time.h>

#include "lib/base/crypto.h"
#include "mcp-http/pages/paths.h"
#include "mcp-http/pages/style.h"

namespace sandy::front::pages {
namespace {

constexpr const char* kNothingAllowed =
    "default-src 'none'; base-uri 'none'; frame-ancestors 'none'";

// Under "no-referrer", a browser would send our own forms with "Origin: null".
http::Response GuardedHead(const std::string& content_type, const std::string& allowed) {
  return {200,
          {{"Content-Type", content_type},
           {"Content-Security-Policy", absl::StrCat(kNothingAllowed, "; ", allowed)},
           {"Cross-Origin-Resource-Policy", "same-origin"},
           {"Referrer-Policy", "same-origin"}}};
}

const char* TitleFor(const absl::Status& why) {
  switch (HttpStatusOf(why)) {
    case 400:
      return "Sandy cannot use this request";
    case 401:
      return "You are not signed in";
    case 403:
      return "Not allowed";
    case 404:
      return "Not found";
    case 409:
      return "Nothing was done";
    case 429:
    case 503:
      return "Try again in a moment";
    default:
      return "Something went wrong";
  }
}

Html Navigation(const Person& person) {
  return Html::Of(R"(<a href="$0">Approvals</a>)"
                  R"(<form method="post" action="$1">$2<button>Sign out</button></form>)",
                  kApprovalsPath, kSignOutPath, FormToken(person));
}

Html Footer(const v1::RemoteUser& user) {
  return Html::Of(R"(<footer>Signed in as $0 &middot; <a href="$1">Public keys</a></footer>)",
                  user.name().empty() ? user.subject() : user.name(), kKeysPath);
}

}  // namespace

http::Response Page(const Person* person, absl::string_view title, const Html& content) {
  const std::string style_hash = absl::Base64Escape(absl::HexStringToBytes(Sha256Hex(kStyleSheet)));
  http::Response page =
      GuardedHead("text/html; charset=utf-8",
                  absl::StrCat("style-src 'sha256-", style_hash, "'; form-action 'self'"));
  page.body = Html::Of(R"(<!doctype html><html lang="en"><head><meta charset="utf-8">)"
                       R"(<meta name="viewport" content="width=device-width, initial-scale=1">)"
                       R"(<title>$0 - Sandy</title><style>$1</style></head><body>)"
                       R"(<header><a href="$2">Sandy</a>$3</header>)"
                       "<main><h1>$0</h1>$4</main>$5</body></html>\n",
                       title, Html::Of(kStyleSheet), kStartPath,
                       person != nullptr ? Navigation(*person) : Html(), content,
                       person != nullptr ? Footer(person->user) : Html())
                  .str();
  return page;
}

http::Response ErrorPage(const Person* person, const absl::Status& why, const std::string& onward) {
  const bool needs_sign_in = absl::IsUnauthenticated(why);
  http::Response page = Page(person, TitleFor(why),
                             Html::Of(R"(<p>$0</p><p><a href="$1">$2</a></p>)", SentenceOf(why),
                                      onward, needs_sign_in ? "Sign in" : "Go back"));
  // A 401 must offer a scheme of HTTP authentication, and the pages take none.
  page.status = needs_sign_in ? 403 : HttpStatusOf(why);
  return page;
}

http::Response Redirect(const std::string& url) {
  return {303, {{"Location", url}, {"Referrer-Policy", "same-origin"}}};
}

// Downloads are allowed for the links above a report. With nothing to load, a style can leak
// nothing.
http::Response SandboxedHead(const std::string& content_type) {
  return GuardedHead(content_type,
                     "style-src 'unsafe-inline'; form-action 'none'; sandbox allow-downloads");
}

Html FormToken(const Person& person) {
  return Html::Of(R"(<input type="hidden" name="$0" value="$1">)", kFormTokenField,
                  person.form_token);
}

Html Notice(const Html& content) { return Html::Of(R"(<p class="notice">$0</p>)", content); }

Html ListOf(const Html& items, absl::string_view if_empty) {
  return items.empty() ? Html::Of(R"(<p class="none">$0</p>)", if_empty)
                       : Html::Of("<ul>$0</ul>", items);
}

std::string SentenceOf(const absl::Status& status) {
  std::string sentence = Message(status);
  // These names keep their case.
  if (!sentence.empty() && !absl::StartsWith(sentence, "apr-") &&
      !absl::StartsWith(sentence, "sandy")) {
    sentence[0] = absl::ascii_toupper(sentence[0]);
  }
  return absl::EndsWith(sentence, ".") ? sentence : sentence + ".";
}

std::string MinuteOf(int64_t unix_ms) {
  return absl::FormatTime("%Y-%m-%d %H:%M UTC", absl::FromUnixMillis(unix_ms), absl::UTCTimeZone());
}

}  // namespace sandy::front::pages
