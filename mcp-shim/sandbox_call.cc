#include "mcp-shim/sandbox_call.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "client/runs/execution.h"
#include "lib/base/text.h"
#include "mcp-shim/tools.h"

namespace sandy::shim {
namespace {

using mcp::Arguments;
using Mode = SandboxCall::Mode;
using Type = mcp::Parameter::Type;
using Names = std::vector<std::string>;

constexpr uint64_t kMinTimeoutMs = 1000;
constexpr uint64_t kDefaultTimeoutMs = 30'000;
constexpr uint64_t kMaxSyncTimeoutMs = 120'000;
constexpr uint64_t kMaxWaitMs = 50'000;  // Many clients give up on a call after a minute.
constexpr uint32_t kDefaultLimit = 10;
constexpr uint32_t kMaxLimit = 100;
constexpr uint64_t kDefaultCompletedWithinMs = 300'000;
constexpr uint64_t kMaxSafeInteger = (uint64_t{1} << 53) - 1;

// In the order of the enum.
Names ModeNames() { return {"execute", "stream", "async", "status", "cancel", "list", "test"}; }

Names ModesOf(const std::string& parameter) {
  if (parameter == "mode") return ModeNames();
  if (parameter == "tests") return {"test"};
  if (parameter == "executionId") return {"status", "cancel"};
  if (parameter == "wait" || parameter == "outputOffset" || parameter == "errorOutputOffset" ||
      parameter == "returnValueOffset") {
    return {"status"};
  }
  if (parameter == "states" || parameter == "limit" || parameter == "includeCompletedWithinMs") {
    return {"list"};
  }
  if (parameter == "timeout") return {"execute", "stream", "async", "test", "status"};
  return {"execute", "stream", "async", "test"};
}

// Whether the caller really chose the argument. An empty or default value may just have been filled
// in by the client.
bool IsChosen(const mcp::Parameter& parameter, const Arguments& arguments) {
  const std::string& name = parameter.name;
  switch (parameter.type) {
    case Type::kInteger: {
      const uint64_t value = arguments.Integer(name);
      return value != 0 && !(name == "timeout" && value == kDefaultTimeoutMs) &&
             !(name == "limit" && value == kDefaultLimit) &&
             !(name == "includeCompletedWithinMs" && value == kDefaultCompletedWithinMs);
    }
    case Type::kBoolean:
      return arguments.Boolean(name);
    case Type::kStrings:
      return !arguments.Strings(name).empty();
    default:
      return !arguments.String(name).empty() &&
             !(name == "backend" && arguments.String(name) == "native");
  }
}

absl::Status CheckMode(const std::string& mode, const Arguments& arguments) {
  static const std::vector<mcp::Parameter> parameters = SandboxParameters();
  Names problems;
  for (const mcp::Parameter& parameter : parameters) {
    if (!IsChosen(parameter, arguments)) continue;
    const Names modes = ModesOf(parameter.name);
    if (std::ranges::count(modes, mode) > 0) continue;
    problems.push_back(absl::StrCat(Quote(parameter.name), " does not go with mode ", Quote(mode),
                                    "; it is for ", absl::StrJoin(modes, ", ")));
  }
  return problems.empty() ? absl::OkStatus()
                          : absl::InvalidArgumentError(absl::StrJoin(problems, ". "));
}

absl::Status Missing(absl::string_view what, const std::string& mode) {
  return absl::InvalidArgumentError(absl::StrCat(what, " is required for mode ", Quote(mode)));
}

absl::Status ReadSnippet(const std::string& mode, const Arguments& arguments, SandboxCall& call) {
  v1::Snippet& snippet = call.snippet;
  if (std::string code = arguments.String("code"); !code.empty()) snippet.set_code(std::move(code));
  snippet.set_cached(arguments.String("cached"));
  if (snippet.has_code() && !snippet.cached().empty()) {
    return absl::InvalidArgumentError(R"(give "code" or "cached", and not both)");
  }
  if (call.mode == Mode::kTest) {
    snippet.set_tests(arguments.String("tests"));
    if (snippet.tests().empty()) return Missing(R"("tests")", mode);
  } else if (!snippet.has_code() && snippet.cached().empty()) {
    return Missing(R"("code" or "cached")", mode);
  }
  // Some prompts tell the model always to give a name, so an unusable one is only a warning.
  const std::string name = arguments.String("scriptName");
  if (snippet.has_code() && call.mode != Mode::kTest) {
    snippet.set_save_as(name);
  } else if (!name.empty()) {
    call.warnings.emplace_back(
        "scriptName was not used: only new code is cached, and not in test mode");
  }
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> RunTimeout(Mode mode, uint64_t given) {
  if (given == 0 || given == kDefaultTimeoutMs) return 0;
  if (given <= kMaxSyncTimeoutMs || mode == Mode::kAsync) return std::max(given, kMinTimeoutMs);
  return absl::InvalidArgumentError(
      absl::StrCat(R"("timeout" is at most )", kMaxSyncTimeoutMs, " ms, not ", given,
                   R"(; for longer work use mode "async", which takes up to the grant's limit)"));
}

}  // namespace

std::vector<mcp::Parameter> SandboxParameters() {
  return Joined(
      {{.name = "mode", .choices = ModeNames()},
       {.name = "code"},
       {.name = "cached"},
       {.name = "scriptName"},
       {.name = "args", .type = Type::kStrings},
       {.name = "timeout", .type = Type::kInteger, .maximum = kMaxTimeoutMs},
       {.name = "executionId"},
       {.name = "wait", .type = Type::kBoolean},
       {.name = "outputOffset", .type = Type::kInteger, .maximum = kMaxSafeInteger},
       {.name = "errorOutputOffset", .type = Type::kInteger, .maximum = kMaxSafeInteger},
       {.name = "returnValueOffset", .type = Type::kInteger, .maximum = kMaxSafeInteger},
       {.name = "states", .type = Type::kStrings, .choices = client::StateNames()},
       {.name = "limit", .type = Type::kInteger, .maximum = kMaxLimit},
       {.name = "includeCompletedWithinMs", .type = Type::kInteger, .maximum = kMaxSafeInteger},
       {.name = "tests"},
       {.name = "session"}},
      AccessParameters(Descriptions::kLeftOut));
}

std::string ModeName(const std::string& given) {
  const Names modes = ModeNames();
  return std::ranges::count(modes, given) > 0 ? given : modes.front();
}

absl::StatusOr<SandboxCall> SandboxCall::Parse(const Arguments& arguments) {
  const Names modes = ModeNames();
  const std::string mode = ModeName(arguments.String("mode"));
  RETURN_IF_ERROR(CheckMode(mode, arguments));
  SandboxCall call = {.mode = static_cast<Mode>(std::ranges::find(modes, mode) - modes.begin())};
  const uint64_t timeout = arguments.Integer("timeout");

  if (call.mode == Mode::kList) {
    call.states = arguments.Strings("states");
    call.limit = arguments.Integer("limit") != 0 ? arguments.Integer("limit") : kDefaultLimit;
    call.completed_within_ms = arguments.Has("includeCompletedWithinMs")
                                   ? arguments.Integer("includeCompletedWithinMs")
                                   : kDefaultCompletedWithinMs;
  } else if (call.mode == Mode::kStatus || call.mode == Mode::kCancel) {
    call.execution_id = arguments.String("executionId");
    if (call.execution_id.empty()) return Missing(R"("executionId")", mode);
    call.from.out = arguments.Integer("outputOffset");
    call.from.returned = arguments.Integer("returnValueOffset");
    if (arguments.Has("errorOutputOffset")) call.from.err = arguments.Integer("errorOutputOffset");
    const uint64_t longest = timeout != 0 ? std::min(timeout, kMaxWaitMs) : kMaxWaitMs;
    call.wait_ms = arguments.Boolean("wait") ? longest : 0;
  } else {
    RETURN_IF_ERROR(ReadSnippet(mode, arguments, call));
    ASSIGN_OR_RETURN(call.timeout_ms, RunTimeout(call.mode, timeout));
  }
  return call;
}

}  // namespace sandy::shim
