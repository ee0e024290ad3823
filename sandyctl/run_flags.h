// The options that `run` and `sh` share.
#pragma once

#include <string>
#include <vector>

#include "client/runs/run.h"
#include "sandyctl/foreground_run.h"

namespace sandy::ctl {

struct RunFlags {
  // `no_session` says what happens without --session.
  void Declare(Command& command, const std::string& no_session);
  bool any() const;
  // With the MCP servers of the user's config.
  absl::StatusOr<client::RunOptions> ToOptions(const Context& context) const;

  bool async = false;
  std::string session;
  AwsFlags aws;
  std::vector<std::string> kube_contexts;
  std::string timeout;
  std::string backend;
};

}  // namespace sandy::ctl
