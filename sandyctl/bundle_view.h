// What the commands that read and write bundles have in common.
#pragma once

#include <string>
#include <vector>

#include "client/bundle/bundle.h"
#include "client/common/json.h"
#include "sandyctl/command.h"
#include "sandyctl/format.h"

namespace sandy::ctl {

struct TrustedKeys {
  evidence::PublicKeys keys;
  std::string file;  // Empty if they are this host's.
};

// The keys in `key_file`, or if that is empty, those of this host's daemon.
absl::StatusOr<TrustedKeys> ChooseKeys(const Context& context, const std::string& key_file);

// The text ends in a line that starts with "RESULT:".
std::string BundleVerdictToText(const bundle::Verdict& verdict, const TrustedKeys& trusted);
client::Json BundleVerdictToJson(const bundle::Verdict& verdict, const TrustedKeys& trusted);

void AddInventoryRows(const bundle::Inventory& inventory, std::vector<Row>& rows);
void AddInventoryMembers(const bundle::Inventory& inventory, client::Json& json);

// A line for each of the first details, and one that counts the rest of `total`.
std::string ProblemLines(const std::vector<std::string>& details, size_t total);

}  // namespace sandy::ctl
