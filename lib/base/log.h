#pragma once

#include <string>
#include <utility>
#include <vector>

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

namespace sandy {

// Numbered as in syslog.
enum class Severity { kError = 3, kWarning = 4, kNotice = 5, kDetail = 6 };

// For a structured log. Names are in upper case.
using LogFields = std::vector<std::pair<const char*, std::string>>;

// One line on stderr, after the program's name. Control characters are escaped. Fields and kDetail
// lines go only to a LogSink, never to stderr.
void LogAs(Severity severity, absl::string_view message, const LogFields& fields = {});
void Log(absl::string_view message);

// For a failure that has no caller left to tell.
void LogIfError(const absl::Status& status, absl::string_view context);

// Sends lines to `sink`, falling back to stderr when it returns false. Call before any thread
// starts.
using LogSink = bool (*)(Severity, const std::string& message, const LogFields&);
void SetLogSink(LogSink sink);

}  // namespace sandy
