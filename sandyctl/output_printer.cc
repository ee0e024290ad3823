#include "sandyctl/output_printer.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "client/runs/transcript.h"
#include "lib/base/file.h"

namespace sandy::ctl {

OutputPrinter::OutputPrinter(int out, int err, Stdout stdout_use)
    : stdout_use_(stdout_use),
      out_{.fd = out, .terminal = isatty(out) != 0},
      err_{.fd = err, .terminal = isatty(err) != 0} {}

absl::Status OutputPrinter::Write(Sink& sink, absl::string_view bytes) {
  if (bytes.empty()) return absl::OkStatus();
  sink.mid_line = bytes.back() != '\n';
  return sink.terminal ? WriteAll(sink.fd, sink.filter.Add(bytes)) : WriteAll(sink.fd, bytes);
}

absl::Status OutputPrinter::AddStdout(absl::string_view bytes) {
  if (stdout_use_ == Stdout::kAllData) return Write(out_, bytes);
  const std::string whole = absl::StrCat(std::exchange(held_, ""), bytes);
  std::string plain;  // Gathered, so that a chunk of many lines is one write.
  for (absl::string_view rest = whole; !rest.empty();) {
    if (line_ == Line::kUndecided) {
      if (rest.size() < client::kProgressMark.size() &&
          absl::StartsWith(client::kProgressMark, rest)) {
        held_ = std::string(rest);
        break;
      }
      line_ = absl::StartsWith(rest, client::kProgressMark) ? Line::kProgress : Line::kPlain;
    }
    const size_t end = rest.find('\n');
    const absl::string_view piece = end == absl::string_view::npos ? rest : rest.substr(0, end + 1);
    if (line_ == Line::kPlain) {
      absl::StrAppend(&plain, piece);
    } else {
      RETURN_IF_ERROR(Write(out_, std::exchange(plain, "")));
      AddStderr(piece);
    }
    if (end != absl::string_view::npos) line_ = Line::kUndecided;
    rest.remove_prefix(piece.size());
  }
  return Write(out_, plain);
}

absl::Status OutputPrinter::Finish(bool message_follows, absl::string_view results) {
  // A newline also flushes what a terminal's filter holds.
  if (err_.mid_line && (err_.terminal || message_follows)) AddStderr("\n");
  RETURN_IF_ERROR(Write(out_, std::exchange(held_, "")));
  if (out_.mid_line && (out_.terminal || !results.empty())) RETURN_IF_ERROR(Write(out_, "\n"));
  return Write(out_, results);
}

}  // namespace sandy::ctl
