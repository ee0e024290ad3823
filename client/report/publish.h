// Puts a report in a file, and has sandyd sign a receipt for it.
#pragma once

#include <optional>
#include <string>

#include "client/report/report.h"
#include "client/rpc/daemon.h"
#include "lib/base/limits.h"

namespace sandy::report {

inline constexpr size_t kMaxReportBytes = 512 * kMiB;

// FormatNamed takes "markdown", "md" or "html". FormatOfFile takes a path that ends in .md,
// .markdown, .html or .htm. Anything else is INVALID_ARGUMENT.
absl::StatusOr<Format> FormatNamed(absl::string_view name);
absl::StatusOr<Format> FormatOfFile(absl::string_view path);

const char* NameOf(Format format);       // "markdown" or "html".
const char* ExtensionOf(Format format);  // ".md" or ".html".

// Where a report is to go. Making one touches no file, so a bad name can be refused before any work
// is done. Failures are INVALID_ARGUMENT.
class Destination {
 public:
  // For a name from a request, which a model may have written. It must stay inside `folder`, and no
  // symlink below `folder` will be followed. Its extension gives the format.
  static absl::StatusOr<Destination> Inside(const std::string& folder, const std::string& name);
  // For a path that the user typed.
  static absl::StatusOr<Destination> At(const std::string& path);

  const std::string& folder() const { return folder_; }  // Absolute.
  const std::string& name() const { return name_; }      // Relative to the folder.
  Format format() const { return format_; }

 private:
  Destination(std::string folder, std::string name, Format format)
      : folder_(std::move(folder)), name_(std::move(name)), format_(format) {}

  std::string folder_;
  std::string name_;
  Format format_;
};

struct Published {
  std::string id;
  std::string path;  // Absolute.
  Format format;
  std::string content;
  std::string notice;  // For the user, if the name was taken and a numbered one was used.
};

// Makes missing folders, and replaces no file. The report appears whole, and only once it has a
// receipt. ABORTED if the session has changed since the report's snapshot. Callers show any failure
// as "report: NOT WRITTEN — <message>", and exit 1.
absl::StatusOr<Published> Publish(const client::Daemon& daemon, const Report& report,
                                  const Destination& destination);

}  // namespace sandy::report
