#include "sandyd/runs/type_check.h"

#include <poll.h>

#include <array>

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "sandyd/runs/specs.h"

namespace sandy {
namespace {

constexpr absl::Duration kMaxCheckTime = absl::Seconds(120);

absl::Status ExplainFailure(Sandbox& checker) {
  ASSIGN_OR_RETURN(const SandboxExit exit, checker.End());
  if (exit.out_of_memory) {
    return absl::InternalError("the type checker ran out of memory; simplify the script's types");
  }
  std::array<char, 2048> buffer;
  const ssize_t count = read(checker.stderr_fd(), buffer.data(), buffer.size());
  return absl::InternalError(
      absl::StrCat("the type checker failed with status ", exit.exit_code, ": ",
                   Printable({buffer.data(), count > 0 ? static_cast<size_t>(count) : 0})));
}

}  // namespace

absl::StatusOr<TypeCheck> TypeCheck::Start(Backend& backend, std::shared_ptr<const Image> image,
                                           const RunOrder& order) {
  ASSIGN_OR_RETURN(std::unique_ptr<Sandbox> sandbox,
                   backend.Prepare(CheckerSpec(std::move(image))));
  RETURN_IF_ERROR(sandbox->Claim(order.workspace->scripts(), /*output=*/nullptr));
  guest::CheckRequest request;
  request.set_script(order.script.str());
  if (!sandbox->program().Send(request, After(kMaxCheckTime)).ok()) return ExplainFailure(*sandbox);
  return TypeCheck(std::move(sandbox));
}

absl::StatusOr<guest::CheckReply> TypeCheck::Await(const Run& run) && {
  const std::unique_ptr<Sandbox> checker = std::move(sandbox_);
  const absl::Time deadline = After(kMaxCheckTime);
  std::array<pollfd, 2> events = {{{checker->program().fd(), POLLIN}, {run.wake_fd(), POLLIN}}};
  while (events[0].revents == 0) {
    run.Acknowledge();
    if (run.stop_reason()) return absl::CancelledError("the run was stopped");
    const long ready =
        TEMP_FAILURE_RETRY(poll(events.data(), events.size(), PollTimeout(deadline)));
    RETURN_IF_ERROR(Sys(ready, "poll"));
    if (ready == 0) {
      return absl::DeadlineExceededError(absl::StrCat("the type check took over ",
                                                      absl::FormatDuration(kMaxCheckTime),
                                                      "; simplify the script's types"));
    }
  }
  guest::CheckReply reply;
  if (!checker->program().Receive(reply, deadline).ok()) return ExplainFailure(*checker);
  return reply;
}

}  // namespace sandy
