// One bounded download, of a file to import or of a registry's reply.
#pragma once

#include <string>

#include "client/config/document.h"
#include "lib/base/status.h"

namespace sandy::importer {

struct Download {
  std::string url;
  std::string accept = "*/*";
  std::string authorization;  // Sent only to the host and port of `url`.
  std::string ca_file;        // Empty for SSL_CERT_FILE, or else the system's.
  size_t max_bytes = config::kMaxDocumentBytes;
};

struct Downloaded {
  std::string final_url;  // Where redirects led, if there were any.
  std::string bytes;
};

// It has 30 s and three redirects, none of them from https to http. A failure is NOT_FOUND for
// HTTP 404, and FAILED_PRECONDITION for any other status that is not 200.
absl::StatusOr<Downloaded> Fetch(const Download& download);

}  // namespace sandy::importer
