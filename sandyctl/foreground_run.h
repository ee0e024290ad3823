// What `run`, `sh` and `check` share: the AWS options, and following a run to its end.
#pragma once

#include <functional>

#include "client/runs/run.h"
#include "sandyctl/command.h"
#include "sandyctl/output_printer.h"

namespace sandy::ctl {

struct AwsFlags {
  void Declare(Command& command);
  client::RunOptions ToOptions() const;

  std::vector<std::string> profiles;
  uint32_t imds_port = 0;
  std::string region;
};

// Calls `run`, with signals set to cancel it, shows its output and how it ended, and returns its
// exit status.
absl::StatusOr<int> RunInForeground(
    const Context& context, client::RunOptions options,
    const std::function<client::RunReport(const client::RunOptions&)>& run,
    OutputPrinter::Stdout stdout_use = OutputPrinter::Stdout::kDataAndProgress);

}  // namespace sandy::ctl
