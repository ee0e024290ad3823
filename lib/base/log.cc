#include "lib/base/log.h"

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

namespace sandy {

void Log(absl::string_view message) {
  WriteAll(STDERR_FILENO,
           absl::StrCat(program_invocation_short_name, ": ", Printable(message), "\n"))
      .IgnoreError();
}

void LogIfError(const absl::Status& status, absl::string_view context) {
  if (!status.ok()) Log(Annotate(status, context).message());
}

}  // namespace sandy
