#include "lib/masking/xml_masker.h"

#include <array>
#include <charconv>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "lib/base/status.h"
#include "lib/masking/bytes.h"
#include "lib/masking/utf8.h"

namespace sandy::masking {
namespace {

constexpr absl::string_view kCdata = "<![CDATA[";
constexpr absl::string_view kCdataEnd = "]]>";
constexpr size_t kMaxTagBytes = 4 * kKiB;

absl::Status MalformedXml() { return absl::DataLossError("it is not well-formed XML"); }

// Takes one reference, or else the lone ampersand, from the front of `raw`.
void AppendReference(absl::string_view& raw, std::string& text) {
  constexpr auto kEntities = std::to_array<std::pair<absl::string_view, char>>(
      {{"&quot;", '"'}, {"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"&apos;", '\''}});
  for (const auto& [entity, character] : kEntities) {
    if (absl::ConsumePrefix(&raw, entity)) return text.push_back(character);
  }
  absl::string_view digits = raw;
  if (absl::ConsumePrefix(&digits, "&#")) {
    const int base = absl::ConsumePrefix(&digits, "x") ? 16 : 10;
    uint32_t code = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), code, base);
    if (error == std::errc() && end != digits.end() && *end == ';') {
      raw.remove_prefix(end + 1 - raw.data());
      return AppendUtf8(code, text);
    }
  }
  text += '&';
  raw.remove_prefix(1);
}

}  // namespace

absl::Status XmlMasker::Read(absl::string_view& input, bool /*last*/) {
  while (!input.empty()) {
    if (input[0] == '<') {
      ASSIGN_OR_RETURN(const size_t size, ReadMarkup(input));
      if (size == 0) break;
      input.remove_prefix(size);
    } else if (absl::ascii_isspace(input[0])) {
      input.remove_prefix(1);
    } else {
      return MalformedXml();
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<size_t> XmlMasker::ReadMarkup(absl::string_view input) {
  const absl::string_view start = input.substr(0, kMaxTagBytes);
  const size_t size = FindEither(start, 0, '>', '>') + 1;
  if (size > start.size())
    return input.size() < kMaxTagBytes ? absl::StatusOr<size_t>(0) : MalformedXml();
  if (input[1] == '/') {
    if (depth() == 0) return MalformedXml();
    Close();
    return size;
  }
  if (input[1] == '?' || input[size - 2] == '/') return size;
  if (!absl::ascii_isalpha(input[1]) && input[1] != '_') return MalformedXml();
  return ReadElement(input, size);
}

// The offset of the first tag in `text`, or npos if more is needed to tell what it is.
size_t XmlMasker::EndOfText(absl::string_view text) {
  while (true) {
    const size_t tag = searched_ = FindEither(text, searched_, '<', '<');
    if (text.size() - searched_ < 2) return text.npos;
    if (text[tag + 1] != '!') return std::exchange(searched_, 0);
    const size_t end = text.find(kCdataEnd, tag);
    if (end == text.npos) return text.npos;
    searched_ = end + kCdataEnd.size();
  }
}

absl::StatusOr<size_t> XmlMasker::ReadElement(absl::string_view input, size_t tag_size) {
  const absl::string_view rest = input.substr(tag_size);
  const size_t text_size = EndOfText(rest);
  if (text_size == rest.npos) return 0;
  const bool holds_text = rest[text_size + 1] == '/';
  const size_t closing_end = holds_text ? FindEither(rest, text_size, '>', '>') : 0;
  if (closing_end == rest.size()) return 0;

  absl::string_view name = input.substr(1, tag_size - 2);
  name = name.substr(0, FindEither(name, 0, ' ', '\n'));
  if (name == "member" || name == "item" || name == "entry") {
    NoName();
  } else {
    Name(name);
  }
  if (!holds_text) {
    RETURN_IF_ERROR(Open());
    return tag_size;
  }
  const absl::string_view text = rest.substr(0, text_size);
  Text(text, text);
  return tag_size + closing_end + 1;
}

absl::string_view XmlMasker::Decode(absl::string_view raw, std::string& storage) const {
  if (!HasEither(raw, '&', '<')) return raw;
  storage.clear();
  while (!raw.empty()) {
    if (raw[0] == '&') {
      AppendReference(raw, storage);
    } else if (absl::ConsumePrefix(&raw, kCdata)) {
      const absl::string_view data = raw.substr(0, raw.find(kCdataEnd));
      storage.append(data.data(), data.size());
      raw = absl::ClippedSubstr(raw, data.size() + kCdataEnd.size());
    } else {
      storage += raw[0];
      raw.remove_prefix(1);
    }
  }
  return storage;
}

std::string XmlMasker::Encode(absl::string_view text) const {
  return absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\r", "&#13;"}});
}

}  // namespace sandy::masking
