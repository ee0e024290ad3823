#include "lib/base/capture.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/process.h"
#include "lib/base/time.h"

namespace sandy {
namespace {

constexpr absl::Duration kStep = absl::Milliseconds(50);

struct Stream {
  UniqueFd pipe;  // Closed at its end.
  std::string& text;
  bool* is_cut = nullptr;  // If given, text past the limit is dropped.

  absl::Status ReadSome(size_t most) {
    std::array<char, 16 * kKiB> buffer;
    const ssize_t count = TEMP_FAILURE_RETRY(read(pipe.get(), buffer.data(), buffer.size()));
    RETURN_IF_ERROR(Sys(count, "could not be read"));
    if (count == 0) pipe.Reset();
    text.append(buffer.data(), count);
    if (text.size() <= most) return absl::OkStatus();
    if (is_cut != nullptr) {
      *is_cut = true;
      text.resize(most);
      return absl::OkStatus();
    }
    return absl::OutOfRangeError(absl::StrCat("printed more than ", most / kKiB, " KiB"));
  }
};

absl::Status Collect(const Process& process, const CaptureLimits& limits, Stream& out,
                     Stream& err) {
  for (const absl::Time deadline = After(limits.time); absl::Now() < deadline;) {
    if (limits.abandoned()) return absl::CancelledError("was cancelled");
    // The process comes first, so that once it is seen to have ended, all it wrote is seen too.
    std::array<pollfd, 3> watched = {{{.fd = process.pidfd(), .events = POLLIN},
                                      {.fd = out.pipe.get(), .events = POLLIN},
                                      {.fd = err.pipe.get(), .events = POLLIN}}};
    const int timeout = PollTimeout(std::min(deadline, After(kStep)));
    RETURN_IF_ERROR(Sys(TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), timeout)),
                        "could not be watched"));
    const auto [ended, has_out, has_err] = watched;
    if (has_out.revents != 0) RETURN_IF_ERROR(out.ReadSome(limits.bytes));
    if (has_err.revents != 0) RETURN_IF_ERROR(err.ReadSome(limits.bytes));
    if (ended.revents != 0 && has_out.revents == 0 && has_err.revents == 0) return absl::OkStatus();
  }
  return absl::DeadlineExceededError("did not finish in " + absl::FormatDuration(limits.time));
}

absl::Status Run(const std::vector<std::string>& argv, const std::vector<std::string>& env,
                 const CaptureLimits& limits, bool cuts_err, Captured& printed) {
  ASSIGN_OR_RETURN(const UniqueFd null, Open("/dev/null", O_RDONLY));
  ASSIGN_OR_RETURN(FdPair out_pipe, MakePipe());
  ASSIGN_OR_RETURN(FdPair err_pipe, MakePipe());
  const absl::StatusOr<Process> process =
      Process::Spawn(argv, env, {null.get(), out_pipe.second.get(), err_pipe.second.get()});
  RETURN_IF_ERROR(Annotate(process.status(), "could not be run"));
  out_pipe.second.Reset();
  err_pipe.second.Reset();

  Stream out = {.pipe = std::move(out_pipe.first), .text = printed.out};
  Stream err = {.pipe = std::move(err_pipe.first),
                .text = printed.err,
                .is_cut = cuts_err ? &printed.err_is_cut : nullptr};
  if (absl::Status collected = Collect(*process, limits, out, err); !collected.ok()) {
    process->KillGroup();
    return collected;
  }
  ASSIGN_OR_RETURN(printed.exit_code, process->Wait());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Captured> Capture(const std::vector<std::string>& argv,
                                 const std::vector<std::string>& env, const CaptureLimits& limits) {
  Captured printed;
  RETURN_IF_ERROR(Run(argv, env, limits, /*cuts_err=*/false, printed));
  return printed;
}

absl::Status CaptureForLog(const std::vector<std::string>& argv,
                           const std::vector<std::string>& env, const CaptureLimits& limits,
                           Captured& printed) {
  return Run(argv, env, limits, /*cuts_err=*/true, printed);
}

}  // namespace sandy
