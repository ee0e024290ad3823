// What was gathered, for terminals and for programs.
#pragma once

#include <string>

#include "client/gather/gather.h"

namespace sandy::gather {

// Formats untrusted text for a listing. It is made printable, and every line after the first starts
// with a bar, so that none can pass for a line of the listing itself.
std::string IndentUntrusted(absl::string_view text);

// One line, without its newline.
std::string ToText(const Progress& progress);
client::Json ToJson(const Progress& progress);

// The lists of claims and gaps, and the line on the report if one was asked for.
std::string ToText(const Gathered& gathered);

// {goal, session, claims, gaps}, and the fields of any report.
client::Json ToJson(const Gathered& gathered);
client::Json TranscriptJson(const Gathered& gathered);

}  // namespace sandy::gather
