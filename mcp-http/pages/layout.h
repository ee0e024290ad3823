// What all pages share: their frame, their headers, and a few parts.
#pragma once

#include <cstdint>
#include <string>

#include "mcp-http/pages/html.h"
#include "mcp-http/pages/person.h"

namespace sandy::front::pages {

// `person` is null for a visitor who has not signed in.
http::Response Page(const Person* person, absl::string_view title, const Html& content);

// Says `why`, and links to the path `onward`.
http::Response ErrorPage(const Person* person, const absl::Status& why, const std::string& onward);

http::Response Redirect(const std::string& url);

// The head of a response with a user's own content. A browser gives that an origin of its own, and
// lets it run no script, send no form and load nothing.
http::Response SandboxedHead(const std::string& content_type);

Html FormToken(const Person& person);
Html Notice(const Html& content);
// `items` are <li> elements. With none, it says `if_empty`.
Html ListOf(const Html& items, absl::string_view if_empty);

// A status's message, with a capital letter and a full stop.
std::string SentenceOf(const absl::Status& status);
std::string MinuteOf(int64_t unix_ms);

}  // namespace sandy::front::pages
