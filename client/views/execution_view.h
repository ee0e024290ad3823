// The results of sandy_run_sandbox's modes, which `sandyctl exec` shares. They keep the fields and
// wording of the runSandbox tool of ProDisco, an MCP server that Sandy replaces, and add Sandy's
// own.
#pragma once

#include <string>

#include <nlohmann/json.hpp>

#include "client/runs/execution.h"

namespace sandy::client {

// The JSON and the text are each complete. The text holds no terminal escape.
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

// The run's name and the start of its code, on one line. A command starts with "$ ".
std::string PreviewLine(const v1::Run& run);

}  // namespace sandy::client
