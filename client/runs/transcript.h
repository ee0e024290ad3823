// A run's output, as the one text that results carry.
#pragma once

#include <functional>
#include <string>

#include "client/common/terminal_filter.h"

namespace sandy::client {

// A line that starts with this reports progress. TypeScript prints it on stdout, and the shell and
// Python on stderr.
inline constexpr absl::string_view kProgressMark = "[-->";

// The most of a transcript that a result carries.
inline constexpr size_t kInlineOutputBytes = 10'000;

// Joins stdout and stderr line by line, in the order that lines end. Escapes are removed, lines
// are trimmed on the right, blank ones are dropped, and those of stderr, unless they report
// progress, start with "[err] ".
class Transcript {
 public:
  using ProgressListener = std::function<void(const std::string& message)>;

  // Progress lines go to `on_progress`, if it is set, and also stay in the text.
  explicit Transcript(ProgressListener on_progress = nullptr)
      : on_progress_(std::move(on_progress)) {}

  void AddStdout(absl::string_view bytes) { Add(stdout_, stdout_.filter.Add(bytes)); }
  void AddStderr(absl::string_view bytes) { Add(stderr_, stderr_.filter.Add(bytes)); }

  // Ends any unfinished lines, and gives up the text. Every line of it ends in a newline.
  std::string Finish();

 private:
  struct Stream {
    absl::string_view prefix;
    TerminalFilter filter;
    std::string line;
  };

  void Add(Stream& stream, absl::string_view text);
  void EndLine(Stream& stream);

  ProgressListener on_progress_;
  Stream stdout_ = {.prefix = ""};
  Stream stderr_ = {.prefix = "[err] "};
  std::string text_;
};

// The head and tail of `text`, together at most `max_bytes`, around a line that says how much is
// missing and ends with `whereabouts`. Cuts fall between lines where lines are short enough, and
// never inside a character.
std::string CutMiddle(absl::string_view text, size_t max_bytes, absl::string_view whereabouts);

}  // namespace sandy::client
