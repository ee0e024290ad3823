#include "lib/masking/text_masker.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/masking/assignments.h"
#include "lib/masking/mask.h"

namespace sandy::masking {
namespace {

// A longer line is passed on in parts. Each part's overlap is searched twice.
constexpr size_t kMaxLineBytes = 8 * kOverlapBytes;

size_t StartOfLine(absl::string_view text, size_t offset) {
  return text.substr(0, offset).rfind('\n') + 1;
}

}  // namespace

void TextMasker::SetFileStart(absl::string_view start) {
  columns_.LookForHeader(start.substr(0, start.find_last_of("\r\n") + 1), finder_);
}

absl::Status TextMasker::Add(absl::string_view piece, bool last, std::string& out) {
  const size_t earlier_lines_end = lines_end_;
  if (const size_t newline = piece.rfind('\n'); newline != piece.npos) {
    lines_end_ = text_.size() + newline + 1;
  }
  if (const size_t nul = options_.keep_length_after_nul ? piece.find('\0') : piece.npos;
      nul != piece.npos) {
    keep_length_from_ = std::min(keep_length_from_, dropped_ + text_.size() + nul);
  }
  text_.append(piece.data(), piece.size());
  const size_t whole = finder_.uses_names() ? lines_end_ : EndOfWords();
  const bool has_grown = whole > (finder_.uses_names() ? earlier_lines_end : passed_);
  const bool is_overlong = text_.size() - std::max(whole, passed_) > kMaxLineBytes;
  if (!last && !is_overlong && !has_grown) return absl::OkStatus();

  const absl::string_view text(text_.data(), last || is_overlong ? text_.size() : whole);
  Findings findings(text);
  finder_.Find(findings);
  if (finder_.uses_names()) {
    columns_.LookForHeader(text.substr(earlier_lines_end), finder_);
    const size_t first_line = text.substr(0, passed_).find_last_of("\r\n") + 1;
    columns_.Find(text.substr(first_line), findings);
  }
  size_t end = text.size();
  if (!last) end = is_overlong ? text.size() - kOverlapBytes : EndOfSettledLines(findings);
  PassOn(std::move(findings), std::max(end, passed_), out);
  return absl::OkStatus();
}

size_t TextMasker::EndOfSettledLines(const Findings& findings) const {
  const absl::string_view text = findings.text();
  if (findings.unfinished() < text.size()) return StartOfLine(text, findings.unfinished());
  if (!finder_.uses_names()) return text.size();
  size_t line = StartOfLine(text, text.size() - 1);
  if (IsValueAwaitingName(text.substr(line))) return line;
  // A value's type may come between it and the line that says what it is.
  if (line == 0 || !absl::StrContains(text.substr(line, 64), "\"type\":")) return text.size();
  line = StartOfLine(text, line - 1);
  return IsValueAwaitingName(text.substr(line)) ? line : text.size();
}

// The last word may still grow into a secret. None starts with a character beyond ASCII.
size_t TextMasker::EndOfWords() const {
  const auto space = std::find_if(text_.rbegin(), text_.rend(), absl::ascii_isspace);
  return std::find_if(space.base(), text_.end(), absl::ascii_isascii) - text_.begin();
}

void TextMasker::PassOn(Findings findings, size_t end, std::string& out) {
  for (const Findings::Secret& secret : std::move(findings).Sorted()) {
    if (secret.end <= passed_ || secret.begin >= end) continue;
    const size_t begin = std::max(secret.begin, passed_);
    out.append(text_, passed_, begin - passed_);
    const absl::string_view quote = secret.needs_quotes ? "\"" : "";
    const size_t size = secret.end - begin - std::min(secret.end - begin, 2 * quote.size());
    const bool keeps_length = dropped_ + begin >= keep_length_from_;
    absl::StrAppend(&out, quote, keeps_length ? MaskOfLength(size) : std::string(kMask), quote);
    passed_ = secret.end;
    if (dropped_ + secret.end > options_.count_from && dropped_ + begin < options_.count_to)
      ++count_;
  }
  if (end > passed_) out.append(text_, passed_, end - passed_);
  passed_ = std::max(end, passed_);

  const size_t unneeded = passed_ - std::min(passed_, kContextBytes);
  text_.erase(0, unneeded);
  passed_ -= unneeded;
  lines_end_ -= std::min(lines_end_, unneeded);
  dropped_ += unneeded;
}

}  // namespace sandy::masking
