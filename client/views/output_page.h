#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/common/terminal_filter.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::client {

// Where a page of output begins. Offsets and lengths count UTF-16 code units, as JavaScript's
// strings do.
struct OutputOffsets {
  uint64_t out = 0;
  // By default, the page has all the stderr that arrived after stdout reached `out`. So a caller
  // who keeps only `out` may see some of stderr twice.
  std::optional<uint64_t> err;
  uint64_t returned = 0;  // In a snippet's returned value.
};

// Part of a run's output, with terminal escapes removed. If each page starts at the previous page's
// next offsets, the pages hold all the output exactly once.
struct OutputPage {
  struct Part {
    std::string text;
    uint64_t next_offset = 0;
    uint64_t length = 0;  // Of all the stream so far.

    uint64_t unread() const { return length - std::min(length, next_offset); }
  };

  uint64_t length() const { return out.length + err.length; }
  uint64_t unread() const { return out.unread() + err.unread(); }
  bool truncated() const { return unread() > 0; }

  Part out;
  Part err;  // Its offsets count the lines of `progress`, but its text lacks them.
  std::vector<std::string> progress;  // What the shell or Python reported on stderr.
  std::string both;                   // Their texts, in the order that sandyd received them.
  uint64_t lines = 0;                 // Of all the output so far.
};

// The message of a line that reports progress.
std::optional<absl::string_view> ProgressMessage(absl::string_view line);

// One page of a complete text, with terminal escapes removed.
OutputPage::Part PageOfText(const std::string& text, uint64_t offset, size_t max_bytes);

// Makes a page from a run's output, given from its start.
class Pager {
 public:
  // Takes each line without its newline. One that is very long comes in pieces.
  using LineListener = std::function<void(v1::Output::Stream, absl::string_view line)>;

  // `max_bytes` bounds each stream, so that a flood on one never hides the other.
  Pager(const OutputOffsets& from, size_t max_bytes, LineListener on_line = nullptr);

  void Add(const v1::Output& output);

  // Unless the run has `ended`, a character that is incomplete is left for a later page.
  OutputPage Finish(bool ended);

 private:
  struct Stream {
    v1::Output::Stream name;
    TerminalFilter filter;
    std::string line;
  };

  void Take(Stream& stream, absl::string_view text);
  void SplitLines(Stream& stream, absl::string_view text);

  const OutputOffsets from_;
  const size_t max_bytes_;
  const LineListener on_line_;
  Stream stdout_ = {.name = v1::Output::STDOUT};
  Stream stderr_ = {.name = v1::Output::STDERR};
  OutputPage page_;
  bool mid_line_ = false;
};

}  // namespace sandy::client
