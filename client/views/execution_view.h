// The results of sandy_run_sandbox's modes, which `sandyctl exec` shares. They keep ProDisco's
// fields and wording, and add Sandy's.
#pragma once

#include <string>

#include <nlohmann/json.hpp>

#include "client/runs/execution.h"

namespace sandy::client {

// Each is complete by itself. The text holds no terminal escape.
struct View {
  Json json;
  std::string text;
};

View ExecuteView(const Execution& execution);
View StreamView(const Execution& execution);
View TestView(const Execution& execution);
View AsyncView(const RunReport& report);
View StatusView(const Execution& execution);
View CancelView(const Cancellation& cancellation);
View ListView(const v1::ListRunsResponse& listed);

// What a run is of, on one line.
std::string PreviewLine(const v1::Run& run);

}  // namespace sandy::client
