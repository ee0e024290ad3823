// An import as the user sees it.
#pragma once

#include <string>

#include "client/import/plan.h"
#include "client/import/source.h"

namespace sandy::importer {

struct Review {
  const Source& source;
  const std::string& sha256;
  const Proposal& proposal;
  const Options& options;
  const Plan& plan;
};

// Lists everything that the new servers would run, reach and read. No value from the file is
// truncated.
std::string ReviewText(const Review& review);

// The lines that follow it once the files are written.
std::string OutcomeText(const Review& review, const std::string& staged, bool applied);

std::string OutcomeJson(const Review& review, const std::string& staged, bool applied);

}  // namespace sandy::importer
