// The health checks. Each runs a script of checks/ in a real sandbox.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/runs/run.h"

namespace sandy::client {

enum class Check {
  kBaseline,  // The sandbox, the image's packages and the output folder work.
  // AWS, the clusters and the grant's Prometheus and Loki servers answer. Without options, it tries
  // the default credentials and the current context, if the grant allows them.
  kConnect,
};

// Runs in a session that is deleted afterwards.
RunReport RunCheck(const Daemon& daemon, Check check, const RunOptions& options);

struct Probe {
  std::string kind;  // "kubernetes", "prometheus" or "loki".
  std::string name;  // The context or the URL.
  bool ok = false;
  std::string detail;
  std::string fix;
};

// Tries the contexts that `options` name, and the grant's Prometheus and Loki servers. If there are
// none, nothing runs. This and the next write no file.
absl::StatusOr<std::vector<Probe>> ProbeServers(const Daemon& daemon,
                                                const v1::GrantedAccess& granted,
                                                RunOptions options);

struct VersionAnswer {
  static constexpr int kNotFound = 127;

  int exit_code = 0;
  std::string first_line;
};

// Asks each installed tool, and each of the Python `packages`, for its version. By name.
absl::StatusOr<std::map<std::string, VersionAnswer>> AskVersions(
    const Daemon& daemon, const v1::GrantedAccess& granted,
    const std::vector<std::string>& packages);

}  // namespace sandy::client
