// What a file asks for, as manifest entries, with the user's choices worked in. A proposal may
// still name hosts, variables and accounts that the user has not allowed: plan.h deals with those.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "client/common/json.h"
#include "client/import/options.h"
#include "client/import/releases.h"
#include "client/import/terminal.h"

namespace sandy::importer {

enum class Format { kManifest, kRegistry, kEditor };

struct Proposal {
  // Drops a server. If it is the last, or one of a manifest, this fails with `why` instead.
  absl::Status Skip(const std::string& server, const absl::Status& why);

  Format format = Format::kManifest;
  // {"servers": [one or more objects]}, not yet validated. An entry has no `allowed_tools` until
  // they are chosen.
  client::Json manifest;
  Lists notes;                            // Printable, by server.
  Settings skipped;                       // Each server's name, and why, in printable text.
  std::vector<std::string> replacements;  // As in Draft.
  Lists hidden_tools;                     // As in Launch, by server.
  std::map<std::string, size_t> offered;  // How many tools each server has, if it was asked.
  std::set<std::string> agreed;           // The questions to which the user has said yes.
};

// `document` is in any format that docs/import.md lists. Of a file with several servers, those
// that cannot be used are skipped, and so are those whose names are `taken`. PERMISSION_DENIED for
// a fault in it, and INVALID_ARGUMENT for a flag that is missing or wrong.
absl::StatusOr<Proposal> Propose(const client::Json& document, const Options& options,
                                 const Ask& ask, const FindRelease& find_release,
                                 const std::vector<std::string>& taken = {});

// The user's variables that one entry, or any entry of a manifest, refers to, each once.
std::vector<std::string> ReferencesOf(const client::Json& entry);
std::vector<std::string> ReferencesIn(const client::Json& manifest);

bool IsStdio(const client::Json& entry);

}  // namespace sandy::importer
