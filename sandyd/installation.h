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

  // Adds packages to the image's recipe. The policy allows no character in them that JSON would
  // need to escape.
  void AddPackages(const std::set<std::string>& pinned);

  // Fails if anyone but root could change `path`. The check is skipped if someone else can change
  // sandyd itself, as in a user's own checkout, since that user could simply replace sandyd.
  absl::Status CheckTrust(const std::string& path) const;

  bool sealed;  // Only root can change sandyd.
  std::string spawn;
  std::string init;
  std::string gateway;
  std::string docker;
  std::string entry;
  std::string relay;
  std::string agent;
  std::string runner;
  std::string command;
  std::string shim;          // sandy-mcp, which runs in a jail for each remote user.
  std::string node_script;   // `node`, for a server whose sandbox has the host's programs.
  std::string make_initrd;   // A shell script, which runs only in a jail.
  std::string guest_kernel;  // A folder that may hold a kernel, in boot/ and lib/modules/.
  std::string node;          // A symlink to the Node that new images are built from.

  // Read once, so that a running daemon is not affected by an upgrade on disk.
  FileSet runtime_files;  // For sandboxes that run Node: its programs and the `sandy` module.
  FileSet
      runner_files;  // For those that run sandy-runner: the Python module and bash's start-up file.
  FileSet pypi_files;    // For the jails that install a server from PyPI.
  FileSet recipe_files;  // For the image's builder: its programs and the lockfile.
  std::set<std::string> added_packages;
};

}  // namespace sandy
