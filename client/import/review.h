// An import as the user sees it.
#pragma once

#include <string>

#include "client/import/grant_check.h"
#include "client/import/source.h"
#include "client/import/target.h"

namespace sandy::importer {

struct Review {
  const Source& source;
  const std::string& sha256;
  const Proposal& proposal;
  const Plan& plan;
  const GrantCheck& grant;
  const Target& target;
};

// Everything that one server would run, reach and read. No value from the file is truncated.
std::string ServerText(const config::ServerConfig& server, const Proposal& proposal);

std::string GrantText(const GrantCheck& grant);

// Those two for the whole import.
std::string ReviewText(const Review& review);

// The lines that follow it once the files are written.
std::string OutcomeText(const Review& review, const std::string& staged, bool applied);

std::string OutcomeJson(const Review& review, const std::string& staged, bool applied);

}  // namespace sandy::importer
