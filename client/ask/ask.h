// From a goal in plain words to claims: a model plans, the daemon calls, and the model sums up.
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

// `on_stage` gets printable lines on what `options.on_progress` does not cover. A model that gives
// no plan is a gap, and no error.
absl::StatusOr<Answer> Ask(const client::Daemon& daemon, const config::Config& config,
                           const std::string& goal, gather::Options options,
                           const std::function<void(const std::string&)>& on_stage);

}  // namespace sandy::ask
