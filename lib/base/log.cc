#include "lib/base/log.h"

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

namespace sandy {
namespace {

LogSink log_sink = nullptr;

}  // namespace

void LogAs(Severity severity, absl::string_view message, const LogFields& fields) {
  const std::string line = Printable(message);
  if (log_sink != nullptr && log_sink(severity, line, fields)) return;
  if (severity == Severity::kDetail) return;
  const char* label = severity == Severity::kWarning ? ": warning: " : ": ";
  WriteAll(STDERR_FILENO, absl::StrCat(program_invocation_short_name, label, line, "\n"))
      .IgnoreError();
}

void Log(absl::string_view message) { LogAs(Severity::kNotice, message); }

void LogIfError(const absl::Status& status, absl::string_view context) {
  if (!status.ok()) LogAs(Severity::kError, Annotate(status, context).message());
}

void SetLogSink(LogSink sink) { log_sink = sink; }

}  // namespace sandy
