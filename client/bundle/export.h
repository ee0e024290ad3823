// Writes a report and all that it rests on into one zip.
#pragma once

#include <string>

#include "client/bundle/layout.h"
#include "client/rpc/daemon.h"

namespace sandy::bundle {

struct ExportRequest {
  std::string report_path;
  std::string path;
  bool with_bodies = true;
};

struct Exported {
  v1::ReportReceipt receipt;
  uint64_t bytes = 0;
  Inventory inventory;
};

// The file appears whole or not at all, and only its owner can read it. It may replace an earlier
// bundle or an empty file, and nothing else.
absl::StatusOr<Exported> Export(const client::Daemon& daemon, const ExportRequest& request);

// The part of that which needs no daemon.
struct BundleSources {
  const std::string& report;
  const std::string& report_envelope;
  evidence::Source& evidence;
  const absl::StatusOr<UniqueFd>& output_folder;  // Or why the data files are out of reach.
  bool with_bodies = true;
};
absl::StatusOr<Exported> WriteBundle(const BundleSources& sources, const UniqueFd& file);

}  // namespace sandy::bundle
