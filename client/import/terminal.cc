#include "client/import/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

namespace sandy::importer {
namespace {

std::optional<std::string> ReadAnswer(const std::string& prompt) {
  if (!WriteAll(STDERR_FILENO, prompt).ok()) return std::nullopt;
  std::string line;
  char byte = 0;
  while (TEMP_FAILURE_RETRY(read(STDIN_FILENO, &byte, 1)) == 1) {
    if (byte == '\n') return std::string(absl::StripAsciiWhitespace(line));
    line.push_back(byte);
  }
  WriteAll(STDERR_FILENO, "\n").IgnoreError();
  return std::nullopt;
}

// Unicode's Default_Ignorable_Code_Point.
bool IsInvisible(char32_t code) {
  constexpr auto kRanges = std::to_array<std::pair<char32_t, char32_t>>({{0xAD, 0xAD},
                                                                         {0x34F, 0x34F},
                                                                         {0x61C, 0x61C},
                                                                         {0x115F, 0x1160},
                                                                         {0x17B4, 0x17B5},
                                                                         {0x180B, 0x180F},
                                                                         {0x200B, 0x200F},
                                                                         {0x2060, 0x206F},
                                                                         {0x3164, 0x3164},
                                                                         {0xFE00, 0xFE0F},
                                                                         {0xFEFF, 0xFEFF},
                                                                         {0xFFA0, 0xFFA0},
                                                                         {0xFFF0, 0xFFF8},
                                                                         {0x1BCA0, 0x1BCA3},
                                                                         {0x1D173, 0x1D17A},
                                                                         {0xE0000, 0xE0FFF}});
  return std::ranges::any_of(
      kRanges, [code](const auto& range) { return code >= range.first && code <= range.second; });
}

}  // namespace

Ask AskOnTerminal() {
  return isatty(STDIN_FILENO) != 0 && isatty(STDERR_FILENO) != 0 ? Ask(ReadAnswer) : Ask();
}

bool Confirm(const Ask& ask, absl::string_view question) {
  if (!ask) return false;
  const std::string answer =
      absl::AsciiStrToLower(ask(absl::StrCat(question, " [y/N] ")).value_or(""));
  return answer == "y" || answer == "yes";
}

std::string Visible(absl::string_view text) {
  const std::string valid = Printable(text);
  std::string shown;
  for (size_t at = 0; at < valid.size();) {
    const auto lead = static_cast<unsigned char>(valid[at]);
    const size_t bytes = lead < 0x80 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    char32_t code = bytes == 1 ? lead : lead & (0xFFU >> (bytes + 1));
    for (size_t i = 1; i < bytes; ++i) code = (code << 6) | (valid[at + i] & 0x3F);
    if (bytes > 1 && IsInvisible(code)) {
      absl::StrAppendFormat(&shown, "\\u{%x}", static_cast<unsigned>(code));
    } else {
      shown.append(valid, at, bytes);
    }
    at += bytes;
  }
  return shown;
}

}  // namespace sandy::importer
