// The model proposes tasks, and these functions validate them. The daemon then applies the
// allowlist itself, so nothing here is a security boundary.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/ask/chat.h"
#include "client/gather/request.h"
#include "client/gather/servers.h"

namespace sandy::ask {

// A tool that can be called now.
struct CallableTool {
  std::string server;
  std::string tool;
  std::string definition;  // JSON: its pinned description and inputSchema.
};

std::vector<CallableTool> CallableToolsOf(const gather::Inspection& inspection);

// The tasks in a model's reply. Whatever else it says of the goal or the report is ignored. The
// error is for the model to read.
absl::StatusOr<std::vector<gather::Task>> ReadPlan(absl::string_view reply,
                                                   const std::vector<CallableTool>& offers);

struct Plan {
  std::string source;  // "model", "fallback", or with no tasks "refused".
  int attempts = 0;
  std::string reason;  // Why the model's plan is not used.
  std::vector<gather::Task> tasks;
};

// What to do when the model gives no plan: call the one tool that `goal` names, if there is one.
Plan Fallback(absl::string_view goal, const std::vector<CallableTool>& offers, int attempts,
              std::string reason);

// Asks the model for a plan, with retries and then Fallback. Fails only if `stop` is requested.
absl::StatusOr<Plan> MakePlan(Chat& chat, const std::string& goal,
                              const std::vector<CallableTool>& offers,
                              const std::function<void(const std::string&)>& on_progress,
                              const std::stop_token& stop);

}  // namespace sandy::ask
