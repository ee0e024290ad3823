#include "client/views/output_page.h"

#include <algorithm>
#include <numeric>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "client/runs/transcript.h"
#include "lib/base/text.h"

namespace sandy::client {
namespace {

constexpr size_t kMaxLineBytes = 4000;

// These take valid UTF-8. A character's code units are counted at its first byte.
uint64_t UnitsAt(char byte) {
  if ((byte & 0xC0) == 0x80) return 0;
  return (byte & 0xF8) == 0xF0 ? 2 : 1;
}

uint64_t CountUnits(absl::string_view text) {
  return std::transform_reduce(text.begin(), text.end(), uint64_t{0}, std::plus(), UnitsAt);
}

// Stops before a character that `count` would split.
absl::string_view SkipUnits(absl::string_view text, uint64_t count) {
  size_t at = 0;
  for (; at < text.size() && UnitsAt(text[at]) <= count; ++at) count -= UnitsAt(text[at]);
  return text.substr(at);
}

// A line that the page cuts short stays where it is.
void MoveProgress(OutputPage& page) {
  std::string others;
  absl::string_view rest = page.err.text;
  for (size_t end = rest.find('\n'); end != absl::string_view::npos; end = rest.find('\n')) {
    const absl::string_view line = rest.substr(0, end + 1);
    rest.remove_prefix(line.size());
    if (const auto message = ProgressMessage(line)) {
      page.progress.emplace_back(*message);
    } else {
      absl::StrAppend(&others, line);
    }
  }
  page.err.text = absl::StrCat(others, rest);
}

}  // namespace

std::optional<absl::string_view> ProgressMessage(absl::string_view line) {
  if (!absl::ConsumePrefix(&line, kProgressMark)) return std::nullopt;
  return absl::StripAsciiWhitespace(line);
}

OutputPage::Part PageOfText(const std::string& text, uint64_t offset, size_t max_bytes) {
  const std::string whole = StripEscapes(text);
  const absl::string_view rest = SkipUnits(whole, offset);
  const absl::string_view kept = Utf8Prefix(rest, max_bytes);
  const uint64_t length = CountUnits(whole);
  return {std::string(kept), length - CountUnits(rest.substr(kept.size())), length};
}

Pager::Pager(const OutputOffsets& from, size_t max_bytes, LineListener on_line)
    : from_(from),
      max_bytes_(max_bytes),
      on_line_(std::move(on_line)),
      page_{.out = {.next_offset = from.out}, .err = {.next_offset = from.err.value_or(0)}} {}

void Pager::Add(const v1::Output& output) {
  Stream& stream = output.stream() == v1::Output::STDERR ? stderr_ : stdout_;
  Take(stream, stream.filter.Add(output.data()));
}

OutputPage Pager::Finish(bool ended) {
  for (Stream* stream : {&stdout_, &stderr_}) {
    if (ended) Take(*stream, stream->filter.Finish());
    if (!stream->line.empty()) on_line_(stream->name, stream->line);
  }
  if (mid_line_) ++page_.lines;
  MoveProgress(page_);
  return std::move(page_);
}

void Pager::Take(Stream& stream, absl::string_view text) {
  if (text.empty()) return;
  OutputPage::Part& part = &stream == &stdout_ ? page_.out : page_.err;
  const uint64_t end = part.length + CountUnits(text);
  if (&stream == &stderr_ && !from_.err && page_.out.length < from_.out) {
    part.next_offset = end;
  } else if (part.unread() == 0 && part.next_offset < end) {
    // Once some text has not fitted, unread() is nonzero, so nothing later is added, however short.
    const absl::string_view rest = SkipUnits(text, part.next_offset - part.length);
    const absl::string_view kept = Utf8Prefix(rest, max_bytes_ - part.text.size());
    absl::StrAppend(&part.text, kept);
    absl::StrAppend(&page_.both, kept);
    part.next_offset = end - CountUnits(rest.substr(kept.size()));
  }
  part.length = end;
  page_.lines += std::ranges::count(text, '\n');
  mid_line_ = text.back() != '\n';
  if (on_line_) SplitLines(stream, text);
}

void Pager::SplitLines(Stream& stream, absl::string_view text) {
  while (!text.empty()) {
    const size_t end = std::min(text.find('\n'), text.size());
    const absl::string_view piece =
        Utf8Prefix(text.substr(0, end), kMaxLineBytes - stream.line.size());
    absl::StrAppend(&stream.line, piece);
    if (piece.size() == text.size()) return;
    on_line_(stream.name, stream.line);
    stream.line.clear();
    text.remove_prefix(piece.size() + (piece.size() == end ? 1 : 0));
  }
}

}  // namespace sandy::client
