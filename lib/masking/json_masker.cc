#include "lib/masking/json_masker.h"

#include <algorithm>
#include <charconv>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_format.h>

#include "lib/masking/bytes.h"
#include "lib/masking/utf8.h"

namespace sandy::masking {
namespace {

constexpr size_t kMaxLiteralBytes = 512;

constexpr ByteSet kLiteral(".-+", /*alphanumeric=*/true);
constexpr ByteSet kNumber("0123456789.-+eE", /*alphanumeric=*/false);

bool IsWord(absl::string_view token) {
  // Some writers give the last three for numbers that JSON lacks.
  return token == "true" || token == "false" || token == "null" || token == "NaN" ||
         token == "Infinity" || token == "-Infinity";
}

// The size of a sample such as [1700000000,"0.25"] at the front of `input`, or zero.
size_t SampleSize(absl::string_view input) {
  const size_t time_end = 1 + kNumber.Span(input.substr(1));
  if (time_end == 1 || !absl::StartsWith(input.substr(time_end), ",\"")) return 0;
  const size_t value_end = time_end + 2 + kNumber.Span(input.substr(time_end + 2));
  return absl::StartsWith(input.substr(value_end), "\"]") ? value_end + 2 : 0;
}

// Takes "\uXXXX" from the front of `raw`.
std::optional<uint32_t> TakeUnit(absl::string_view& raw) {
  uint32_t unit = 0;
  if (raw.size() < 6 || !absl::StartsWith(raw, "\\u") ||
      std::from_chars(raw.data() + 2, raw.data() + 6, unit, 16).ptr != raw.data() + 6) {
    return std::nullopt;
  }
  raw.remove_prefix(6);
  return unit;
}

// Takes one escape from the front of `raw`.
void AppendUnescaped(absl::string_view& raw, std::string& text) {
  if (const std::optional<uint32_t> unit = TakeUnit(raw)) {
    absl::string_view rest = raw;
    const uint32_t low = (*unit & 0xFC00) == 0xD800 ? TakeUnit(rest).value_or(0) : 0;
    if ((low & 0xFC00) != 0xDC00) return AppendUtf8(*unit, text);
    raw = rest;
    return AppendUtf8(0x10000 + ((*unit & 0x3FF) << 10 | (low & 0x3FF)), text);
  }
  const size_t known = absl::string_view("nrtbf").find(raw[1]);
  text += known == raw.npos ? raw[1] : "\n\r\t\b\f"[known];
  raw.remove_prefix(2);
}

}  // namespace

absl::Status JsonMasker::Read(absl::string_view& input, bool last) {
  while (!input.empty()) {
    const char first = input[0];
    if (first == ' ' || first == '\n' || first == '\r' || first == '\t') {
      input.remove_prefix(1);
      continue;
    }
    const Step step = first == '"'          ? ReadString(input)
                      : kLiteral.Has(first) ? ReadLiteral(input, last)
                                            : ReadPunctuation(input);
    if (step == Step::kNeedsMore) break;
    if (step == Step::kMalformed) {
      return absl::DataLossError("it is not well-formed JSON, or is nested too deeply");
    }
  }
  return absl::OkStatus();
}

// Gives whether a value may stand here.
bool JsonMasker::BeginValue() {
  if (expect_ != Expect::kValue && expect_ != Expect::kValueOrEnd) return false;
  if (closers_.empty() || closers_.back() == ']') NoName();
  return true;
}

JsonMasker::Step JsonMasker::ReadString(absl::string_view& input) {
  size_t end = FindEither(input, searched_ + 1, '"', '\\');
  bool has_escape = searched_ > 0;
  for (; end + 1 < input.size() && input[end] == '\\'; has_escape = true) {
    end = FindEither(input, end + 2, '"', '\\');
  }
  if (end == input.size() || input[end] != '"') {
    searched_ = end - 1;
    return Step::kNeedsMore;
  }
  searched_ = 0;
  const absl::string_view token = input.substr(0, end + 1);
  const absl::string_view raw = input.substr(1, end - 1);
  if (expect_ == Expect::kName || expect_ == Expect::kNameOrEnd) {
    Name(has_escape ? Decode(raw, name_storage_) : raw);
    MaskName(token, raw);
    HoldFrom(token);
    expect_ = Expect::kColon;
  } else {
    if (!BeginValue()) return Step::kMalformed;
    Text(token, raw);
    EndValue();
  }
  input.remove_prefix(token.size());
  return Step::kDone;
}

JsonMasker::Step JsonMasker::ReadLiteral(absl::string_view& input, bool last) {
  const absl::string_view start = input.substr(0, kMaxLiteralBytes);
  const size_t digits = kNumber.Span(start);
  const absl::string_view token = start.substr(0, digits + kLiteral.Span(start.substr(digits)));
  if (token.size() == input.size() && !last) return Step::kNeedsMore;
  const bool is_number = digits == token.size() && absl::ascii_isdigit(token.back());
  if (token.size() == kMaxLiteralBytes || !(is_number || IsWord(token)) || !BeginValue()) {
    return Step::kMalformed;
  }
  Number(token);
  EndValue();
  input.remove_prefix(token.size());
  return Step::kDone;
}

JsonMasker::Step JsonMasker::ReadPunctuation(absl::string_view& input) {
  const char mark = input[0];
  if (mark == ':' && expect_ == Expect::kColon) {
    expect_ = Expect::kValue;
  } else if (mark == ',' && expect_ == Expect::kCommaOrEnd) {
    expect_ = closers_.back() == '}' ? Expect::kName : Expect::kValue;
  } else if (mark == '{' || mark == '[') {
    if (!BeginValue()) return Step::kMalformed;
    // A fast path for samples, which make up most of a Prometheus reply.
    if (const size_t size = mark == '[' && IsPlainItem() ? SampleSize(input) : 0; size > 0) {
      EndValue();
      input.remove_prefix(size);
      return Step::kDone;
    }
    if (!Open().ok()) return Step::kMalformed;
    closers_ += mark == '{' ? '}' : ']';
    expect_ = mark == '{' ? Expect::kNameOrEnd : Expect::kValueOrEnd;
  } else if (!closers_.empty() && mark == closers_.back() && expect_ != Expect::kValue &&
             expect_ != Expect::kName && expect_ != Expect::kColon) {
    closers_.pop_back();
    Close();
    EndValue();
  } else {
    return Step::kMalformed;
  }
  input.remove_prefix(1);
  return Step::kDone;
}

absl::string_view JsonMasker::Decode(absl::string_view raw, std::string& storage) const {
  if (!HasEither(raw, '\\', '\\')) return raw;
  // No escape is shorter than what it stands for.
  storage.resize(raw.size());
  char* out = storage.data();
  for (size_t at = 0; at < raw.size();) {
    const char c = raw.data()[at];
    if (c != '\\') {
      *out++ = c;
      ++at;
    } else if (raw[at + 1] == '"') {
      *out++ = '"';
      at += 2;
    } else {
      absl::string_view rest = raw.substr(at);
      std::string character;
      AppendUnescaped(rest, character);
      out = std::ranges::copy(character, out).out;
      at = raw.size() - rest.size();
    }
  }
  return {storage.data(), static_cast<size_t>(out - storage.data())};
}

std::string JsonMasker::Encode(absl::string_view text) const {
  std::string token = "\"";
  for (const char c : text) {
    if (c == '\n') {
      token += "\\n";
    } else if (static_cast<unsigned char>(c) < ' ') {
      absl::StrAppendFormat(&token, "\\u%04x", c);
    } else {
      if (c == '"' || c == '\\') token += '\\';
      token += c;
    }
  }
  return token + '"';
}

}  // namespace sandy::masking
