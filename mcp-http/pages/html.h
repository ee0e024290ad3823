#pragma once

#include <string>
#include <utility>

#include <absl/strings/string_view.h>
#include <absl/strings/substitute.h>

namespace sandy::front::pages {

// A piece of a page. Markup can come only from a constant in the source, and all else is escaped,
// so no text of a user, an agent or a server can become markup.
class Html {
 public:
  struct Markup {
    // Without a length, string_view tests for null, which is no constant under GCC's UBSan.
    // NOLINTNEXTLINE(google-explicit-constructor): callers pass a string literal.
    consteval Markup(const char* constant)
        : text(constant, std::char_traits<char>::length(constant)) {}
    absl::string_view text;
  };

  Html() = default;

  // Puts `parts` in the places of $0, $1 and so on. A part that is not Html is taken as text. A
  // place is between tags, or inside an attribute's double quotes.
  template <typename... Parts>
  static Html Of(Markup markup, const Parts&... parts) {
    return Html(absl::Substitute(markup.text, Rendered(parts)...));
  }

  Html& operator+=(const Html& more) {
    html_ += more.html_;
    return *this;
  }

  bool empty() const { return html_.empty(); }
  const std::string& str() const { return html_; }

 private:
  explicit Html(std::string html) : html_(std::move(html)) {}

  static std::string Rendered(const Html& part) { return part.html_; }
  static std::string Rendered(absl::string_view text);

  std::string html_;
};

}  // namespace sandy::front::pages
