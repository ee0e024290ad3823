// The format of the log, which docs/audit.md specifies. Pure functions.
#pragma once

#include <string>

#include <absl/time/time.h>

#include "lib/base/status.h"
#include "sandyd/audit/envelope.h"
#include "sandyd/audit/record.h"

namespace sandy::audit {

struct Link {
  std::string line;  // With no newline.
  Head head;
};

// The record that follows `previous`.
Link Extend(const Head& previous, absl::Time at, const std::string& type, const Subject& subject,
            const Fields& data);

// Returns `text` JSON-escaped as a record stores it, without the surrounding quotes.
std::string Escape(const std::string& text);

// Parses a line. Fails with DATA_LOSS unless it is a record that matches its own hash.
absl::StatusOr<Envelope> ReadIntact(absl::string_view line);

}  // namespace sandy::audit
