// The bytes to import: from a URL, a file, stdin or the MCP Registry, or made from what was typed.
#pragma once

#include <string>

#include "client/import/options.h"
#include "client/import/releases.h"
#include "client/import/terminal.h"
#include "lib/base/status.h"

namespace sandy::importer {

struct Source {
  std::string name;       // The URL, the file's absolute path, "stdin", or what was typed.
  std::string final_url;  // Where redirects led, if there were any.
  std::string bytes;
  // A package's name, a command line or --url. `bytes` then holds it as an editor's file would.
  bool is_typed = false;
};

bool IsUrl(absl::string_view source);

// At most 1 MiB. A URL is downloaded only once that is confirmed. A failure is ABORTED if the user
// declines, and otherwise INVALID_ARGUMENT.
absl::StatusOr<Source> ReadSource(const Options& options, const Ask& ask,
                                  const FindRelease& find_release);

}  // namespace sandy::importer
