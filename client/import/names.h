// Names that an import makes up or lists.
#pragma once

#include <string>
#include <vector>

#include <absl/strings/string_view.h>

namespace sandy::importer {

// "Tide_Tables" gives "tide-tables". Empty if the text has no letter or digit of ASCII.
std::string ServerName(absl::string_view text);

// "tide-tables key" gives "TIDE_TABLES_KEY".
std::string VariableName(absl::string_view text);

// The text's runs of letters and digits, in lower case.
std::vector<std::string> WordsOfName(absl::string_view text);

// "a, b, c and 4 more", as printable text.
std::string Abridged(const std::vector<std::string>& names, size_t most = 4);

}  // namespace sandy::importer
