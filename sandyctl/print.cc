#include "sandyctl/print.h"

#include <sys/ioctl.h>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "client/common/terminal_filter.h"
#include "client/views/run_report.h"
#include "lib/base/file.h"

namespace sandy::ctl {

absl::Status Print(absl::string_view text) {
  return Annotate(WriteAll(STDOUT_FILENO, text), "stdout");
}

absl::StatusOr<int> Finish(absl::string_view text, int exit_code) {
  RETURN_IF_ERROR(Print(text));
  return exit_code;
}

absl::StatusOr<int> FinishJson(const client::Json& value, int exit_code) {
  return Finish(client::DumpJson(value) + "\n", exit_code);
}

absl::Status Redraw(absl::string_view lines) {
  winsize size = {};
  const size_t height =
      ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 3 ? size.ws_row : 24;
  std::vector<std::string> rows = absl::StrSplit(lines, '\n', absl::SkipEmpty());
  if (const size_t count = rows.size(); count >= height) {
    rows.resize(height - 2);
    rows.push_back(absl::StrCat("... and ", count - rows.size(), " more"));
  }
  return Print(absl::StrCat("\x1b[H\x1b[2J", absl::StrJoin(rows, "\n"), "\n"));
}

void Note(absl::string_view line) {
  WriteAll(STDERR_FILENO, client::StripEscapes(line) + "\n").IgnoreError();
}

int PrintError(const absl::Status& error, bool json, bool as_run) {
  const int code = client::ExitCode(error);
  Note("error: " + Message(error));
  if (json) {
    FinishJson(as_run ? client::ToJson(client::NotStarted(error))
                      : client::Json{{"error", Message(error)}, {"exitCode", code}})
        .IgnoreError();
  }
  return code;
}

}  // namespace sandy::ctl
