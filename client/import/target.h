// The config that an import is for, which need not exist yet.
#pragma once

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "client/import/files.h"
#include "client/import/plan.h"

namespace sandy::importer {

// One of the user's files, to be written back as it was laid out.
struct UserFile {
  static absl::StatusOr<UserFile> Read(const std::string& path);

  // Keeps the file's indentation, line ends and byte order mark.
  absl::StatusOr<FileChange> Rewrite() const;

  std::string path;
  std::optional<std::string> text;  // Nothing if the file is new.
  client::Json json;
};

struct Target {
  // Each takes the value of -c. Where there is no config, it gives an empty one with `is_new`.
  static absl::StatusOr<Target> Load(const std::string& flag);
  // Also locks it, so that of two imports at once the second builds on the first.
  static absl::StatusOr<Target> Lock(const std::string& flag);
  // Stands in for a config that does not load.
  static Target Empty(const std::string& flag);

  // PERMISSION_DENIED if one of the plan's servers has a name that is in use.
  absl::Status CheckNames(const Plan& plan) const;

  // The changes that add the plan, if it would then load. Only for a locked target.
  absl::StatusOr<std::vector<FileChange>> Add(const Proposal& proposal, const Plan& plan);

  config::Config config;
  bool is_new = false;

  // Only Lock sets these.
  std::string named_as;
  UniqueFd lock;
  UserFile settings;
  UserFile manifest;
};

// PERMISSION_DENIED, with the file's name before the fault. OK stays OK.
absl::Status RefusedFile(const absl::Status& fault, const std::string& file);

}  // namespace sandy::importer
