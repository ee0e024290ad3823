#include "client/runs/transcript.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/text.h"

namespace sandy::client {
namespace {

absl::string_view Head(absl::string_view text, size_t max_bytes) {
  const absl::string_view head = Utf8Prefix(text, max_bytes);
  const size_t end = head.rfind('\n');
  return end != absl::string_view::npos && end >= max_bytes / 2 ? head.substr(0, end + 1) : head;
}

absl::string_view Tail(absl::string_view text, size_t max_bytes) {
  absl::string_view tail = text.substr(text.size() - max_bytes);
  if (const size_t end = tail.find('\n'); end < max_bytes / 2) return tail.substr(end + 1);
  while (!tail.empty() && (tail.front() & 0xC0) == 0x80) tail.remove_prefix(1);
  return tail;
}

}  // namespace

std::string Transcript::Finish() {
  for (Stream* stream : {&stdout_, &stderr_}) {
    Add(*stream, stream->filter.Finish());
    EndLine(*stream);
  }
  return std::move(text_);
}

void Transcript::Add(Stream& stream, absl::string_view text) {
  while (true) {
    const size_t end = text.find('\n');
    absl::StrAppend(&stream.line, text.substr(0, end));
    if (end == absl::string_view::npos) return;
    EndLine(stream);
    text.remove_prefix(end + 1);
  }
}

void Transcript::EndLine(Stream& stream) {
  absl::string_view line = absl::StripTrailingAsciiWhitespace(stream.line);
  const bool is_progress = absl::StartsWith(line, kProgressMark);
  if (!line.empty()) absl::StrAppend(&text_, is_progress ? "" : stream.prefix, line, "\n");
  if (is_progress && on_progress_) {
    on_progress_(std::string(absl::StripLeadingAsciiWhitespace(line.substr(kProgressMark.size()))));
  }
  stream.line.clear();
}

std::string CutMiddle(absl::string_view text, size_t max_bytes, absl::string_view whereabouts) {
  if (text.size() <= max_bytes) return std::string(text);
  const absl::string_view head = Head(text, max_bytes / 2);
  const absl::string_view tail = Tail(text, max_bytes / 2);
  return absl::StrCat(head, absl::EndsWith(head, "\n") ? "" : "\n",
                      "[sandy] output cut: ", text.size() - head.size() - tail.size(), " of ",
                      text.size(), " bytes are left out here; ", whereabouts, "\n", tail);
}

}  // namespace sandy::client
