// Asks the user an import's questions, and makes untrusted text safe to show them.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include <absl/strings/string_view.h>

namespace sandy::importer {

// Shows a prompt and gives the line typed, trimmed, or nothing once input has ended. It is empty
// when there is nobody to ask.
using Ask = std::function<std::optional<std::string>(const std::string& prompt)>;

// Asks on stderr and reads stdin, if both are terminals.
Ask AskOnTerminal();

// True only for "y" or "yes".
bool Confirm(const Ask& ask, absl::string_view question);

// Like Printable, never truncated, and with invisible characters escaped too. A model reads those
// characters, so whoever reviews the text must see them.
std::string Visible(absl::string_view text);

}  // namespace sandy::importer
