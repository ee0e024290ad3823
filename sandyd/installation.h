#pragma once

#include <map>
#include <set>
#include <string>

#include "lib/base/status.h"

namespace sandy {

// Files by their path in a jail.
using FileSet = std::map<std::string, std::string>;

// The rest of Sandy, found relative to sandyd itself: ../libexec/sandy and ../share/sandy.
struct Installation {
  static absl::StatusOr<Installation> Find();

  // Adds to the image's recipe. The policy has admitted no character that JSON would escape.
  void AddPackages(const std::set<std::string>& pinned);

  // An error if anyone but root could change `path`, though only root could change sandyd itself.
  // In a user's own checkout there is nothing to protect: that user can replace sandyd.
  absl::Status CheckTrust(const std::string& path) const;

  bool sealed;  // Only root can change sandyd.
  std::string spawn;
  std::string init;
  std::string gateway;
  std::string docker;
  std::string entry;
  std::string relay;
  std::string agent;
  std::string guest_kernel;  // A folder that may hold one, under boot/ and lib/modules/.
  std::string node;          // A symlink to the Node that new images are built from.

  // Read once, so that a running daemon is not affected by an upgrade on disk.
  FileSet runtime_files;  // For sandboxes: the runner, the checker and the `sandy` module.
  FileSet recipe_files;   // For the image's builder: its programs and the lockfile.
};

}  // namespace sandy
