// bash starts in about a millisecond, so nothing is done before the job comes.

#include <unistd.h>

#include <cstdlib>

#include "guest/runner/interpreter.h"

namespace sandy::runner {
namespace {

class Bash final : public Interpreter {
 public:
  absl::StatusOr<Process> Start(const guest::Job& job) override {
    // The AWS CLI prefers AWS_REGION, so it would ignore an AWS_DEFAULT_REGION that a command sets.
    if (const char* const region = getenv("AWS_REGION")) {
      RETURN_IF_ERROR(Sys(setenv("AWS_DEFAULT_REGION", region, /*replace=*/1), "setenv"));
      unsetenv("AWS_REGION");
    }
    std::vector<std::string> argv = ScriptAndArguments(job);
    if (job.has_snippet()) {
      // After "--", a command that starts with a dash is no option. The word after it becomes $0.
      argv.front() = "bash";
      argv.insert(argv.begin(), {"-c", "--", job.snippet().code()});
    }
    argv.insert(argv.begin(), "bash");
    return SpawnFromPath(std::move(argv), {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
  }
};

}  // namespace

std::unique_ptr<Interpreter> MakeBash() { return std::make_unique<Bash>(); }

}  // namespace sandy::runner
