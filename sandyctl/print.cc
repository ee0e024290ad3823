#include "sandyctl/print.h"

#include <nlohmann/json.hpp>

#include "lib/base/file.h"
#include "lib/client/run_report.h"
#include "lib/client/terminal_filter.h"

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
