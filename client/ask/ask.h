// Answers a goal in plain words: a model plans tool calls, the daemon makes them, and the model
// summarizes the results.
#pragma once

#include <optional>
#include <string>

#include "client/ask/plan.h"
#include "client/gather/gather.h"

namespace sandy::ask {

struct Answer {
  Plan plan;
  // Its report has the narrative as its summary, and is not yet written.
  gather::Gathered gathered;
  std::optional<Completion> narrative;
  std::string narrative_error;  // Why there is none, if one was asked for.
};

// `on_stage` gets printable progress lines for the stages that `options.on_progress` does not
// cover. If the model gives no plan, that is a gap in the report and not an error.
absl::StatusOr<Answer> Ask(const client::Daemon& daemon, const config::Config& config,
                           const std::string& goal, gather::Options options,
                           const std::function<void(const std::string&)>& on_stage);

}  // namespace sandy::ask
