#include "client/approvals/escaping.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/text.h"

namespace sandy::approvals {
namespace {

std::string ByteEscape(char byte) {
  return absl::StrCat("\\x", absl::Hex(static_cast<uint8_t>(byte), absl::kZeroPad2));
}

// Each of the next two appends what `rest` starts with, and returns how many bytes that took.
size_t AppendSpaces(absl::string_view rest, Cautions& cautions, std::string& shown) {
  const size_t count = std::min(rest.find_first_not_of(' '), rest.size());
  if (count > kLongestSpaceRun) cautions.insert(Caution::kBlankRun);
  if (count <= kLongestSpaceRun && !shown.empty() && count < rest.size()) {
    shown.append(count, ' ');
  } else {
    shown += count == 1 ? ByteEscape(' ') : absl::StrCat("\\{", count, " spaces}");
  }
  return count;
}

size_t AppendNonAscii(absl::string_view rest, Cautions& cautions, std::string& shown) {
  const auto lead = static_cast<uint8_t>(rest[0]);
  const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  const absl::string_view sequence = rest.substr(0, length);
  if (ToValidUtf8(sequence) != sequence) {
    cautions.insert(Caution::kControl);
    shown += ByteEscape(rest[0]);
    return 1;
  }
  uint32_t code = lead & (0xFFU >> (length + 1));
  for (const char byte : sequence.substr(1)) code = code << 6 | (byte & 0x3FU);
  cautions.insert(Caution::kNonAscii);
  absl::StrAppend(&shown, "\\u{", absl::Hex(code), "}");
  return length;
}

std::string EscapeAscii(char byte, bool is_delimiter, Cautions& cautions) {
  if (byte == '\\' || (is_delimiter && byte == '"')) return {'\\', byte};
  if (absl::ascii_isprint(byte)) return is_delimiter ? ByteEscape(byte) : std::string(1, byte);
  cautions.insert(byte == '\n' || byte == '\t' ? Caution::kBreak : Caution::kControl);
  return byte == '\n' ? "\\n" : byte == '\t' ? "\\t" : byte == '\r' ? "\\r" : ByteEscape(byte);
}

}  // namespace

std::string Describe(Caution caution) {
  switch (caution) {
    case Caution::kNonAscii:
      return R"(characters outside ASCII (\u{...}), which can be invisible or look like others)";
    case Caution::kControl:
      return R"(control characters or bytes that are not text (\xNN, \r))";
    case Caution::kBreak:
      return R"(tabs, or line breaks inside a value (\t, \n))";
    case Caution::kBlankRun:
      return R"(long runs of blank space, shown as counts (\{N spaces}))";
    case Caution::kRepeatedName:
      return "the same name twice, and servers differ on which one counts";
    case Caution::kUndecoded:
      break;
  }
  return "escapes that Sandy has not decoded, and that the server might";
}

std::string Escape(absl::string_view bytes, Cautions& cautions, absl::string_view delimiters) {
  std::string shown;
  while (!bytes.empty()) {
    if (bytes[0] == ' ') {
      bytes.remove_prefix(AppendSpaces(bytes, cautions, shown));
    } else if (!absl::ascii_isascii(bytes[0])) {
      bytes.remove_prefix(AppendNonAscii(bytes, cautions, shown));
    } else {
      shown += EscapeAscii(bytes[0], absl::StrContains(delimiters, bytes[0]), cautions);
      bytes.remove_prefix(1);
    }
  }
  return shown;
}

size_t FirstUnitLength(absl::string_view escaped) {
  if (escaped.size() < 2 || escaped[0] != '\\') return 1;
  if (escaped[1] == 'u' || escaped[1] == '{')
    return std::min(escaped.find('}'), escaped.size() - 1) + 1;
  return escaped[1] == 'x' ? 4 : 2;
}

void NoteUndecoded(absl::string_view decoded, Cautions& cautions) {
  const auto has_hex_at = [decoded](size_t at) {
    return at + 1 < decoded.size() && absl::ascii_isxdigit(decoded[at]) &&
           absl::ascii_isxdigit(decoded[at + 1]);
  };
  for (size_t at = 0; at < decoded.size(); ++at) {
    const absl::string_view two = decoded.substr(at, 2);
    const bool is_backslash_code = two == "\\u" || two == "\\U" || two == "\\x";
    if (two == "&#" || (two[0] == '%' && has_hex_at(at + 1)) ||
        (is_backslash_code && has_hex_at(at + 2))) {
      cautions.insert(Caution::kUndecoded);
      return;
    }
  }
}

}  // namespace sandy::approvals
