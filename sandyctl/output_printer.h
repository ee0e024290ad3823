#pragma once

#include <string>

#include "client/common/terminal_filter.h"
#include "lib/base/status.h"

namespace sandy::ctl {

// Passes a script's output on as it comes: stdout to `out`, and stderr and progress lines to `err`.
// A terminal gets no escapes; anything else gets the bytes untouched.
class OutputPrinter {
 public:
  // What the run prints on stdout. Progress there is moved to stderr.
  enum class Stdout { kDataAndProgress, kAllData };

  OutputPrinter(int out, int err, Stdout stdout_use = Stdout::kDataAndProgress);

  // An error means that `out` cannot be written. Errors on `err` are ignored, since the result does
  // not go there.
  absl::Status AddStdout(absl::string_view bytes);
  void AddStderr(absl::string_view bytes) { Write(err_, bytes).IgnoreError(); }

  // Writes what was held back. An unfinished line is ended on a terminal, and on `err` if
  // `message_follows`. Any `results` then go to `out`, on lines of their own.
  absl::Status Finish(bool message_follows, absl::string_view results = "");

 private:
  struct Sink {
    int fd;
    bool terminal;
    bool mid_line = false;
    client::TerminalFilter filter;
  };
  enum class Line { kUndecided, kPlain, kProgress };

  static absl::Status Write(Sink& sink, absl::string_view bytes);

  const Stdout stdout_use_;
  Sink out_;
  Sink err_;
  Line line_ = Line::kUndecided;
  std::string held_;  // The start of an undecided line: a prefix of the progress mark.
};

}  // namespace sandy::ctl
