// Decodes and indents the formats in which requests are written.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/approvals/escaping.h"

namespace sandy::approvals {

struct Reading {
  std::string format;
  std::vector<std::string> lines;  // Escaped.
  Cautions cautions;
  // The lines and the source's length together determine the source's bytes.
  bool is_exact = false;
};

// Each of these two gives nothing for a text that is not well-formed.
// Keeps the order of members, repeated names, and the spelling of numbers.
std::optional<Reading> ReadJson(absl::string_view text);
std::optional<Reading> ReadXml(absl::string_view text);

// A query or a form, as "name = value" lines.
Reading ReadParameters(absl::string_view text);

std::string PercentDecoded(absl::string_view text);

}  // namespace sandy::approvals
