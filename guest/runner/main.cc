// sandy-runner is to bash and Python what guest/node/runner.ts is to TypeScript. It waits for a
// job, sets up the home folder, starts the interpreter, and tells sandyd when that has ended. It
// has the same rights as the code that it starts, and is not a boundary.

#include <poll.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "guest/runner/command_server.h"
#include "guest/runner/interpreter.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/sandbox_layout.h"
#include "lib/base/time.h"

namespace sandy::runner {
namespace {

constexpr int kDaemonFd = 3;
constexpr int kNotFoundExit = 127;
constexpr absl::Duration kBackgroundGrace = absl::Seconds(2);

// Warms the interpreter up, if sandyd asks for that, until the job comes.
absl::StatusOr<guest::Job> AwaitJob(const Channel& daemon, Interpreter& interpreter) {
  while (true) {
    guest::ToRunner message;
    RETURN_IF_ERROR(daemon.Receive(message, absl::InfiniteFuture()));
    if (message.has_job()) return std::move(*message.mutable_job());
    if (const int loaded = interpreter.Preload(message.preload()); loaded >= 0) {
      std::array<pollfd, 2> events = {{{loaded, POLLIN}, {daemon.fd(), POLLIN}}};
      RETURN_IF_ERROR(Sys(TEMP_FAILURE_RETRY(poll(events.data(), events.size(), -1)), "poll"));
      if (events[1].revents != 0) continue;
      if ((events[0].revents & POLLHUP) != 0)
        return absl::InternalError("the interpreter has ended");
    }
    guest::FromRunner notice;
    notice.mutable_warm();
    RETURN_IF_ERROR(daemon.Send(notice, absl::InfiniteFuture()));
  }
}

std::pair<std::string, std::string> SplitAssignment(const std::string& entry) {
  return absl::StrSplit(entry, absl::MaxSplits('=', 1));
}

absl::Status SetUp(const guest::Job& job) {
  for (const std::string& entry : job.env()) {
    const auto [name, value] = SplitAssignment(entry);
    RETURN_IF_ERROR(Sys(setenv(name.c_str(), value.c_str(), /*replace=*/1), "set " + name));
  }
  for (const std::string& entry : job.home_files()) {
    const auto [name, content] = SplitAssignment(entry);
    const std::string path = absl::StrCat(guest::Inside(guest::kHome), "/", name);
    std::error_code error;
    std::filesystem::create_directories(DirName(path), error);
    ASSIGN_OR_RETURN(const UniqueFd file, Open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600));
    RETURN_IF_ERROR(WriteAll(file.get(), content));
  }
  // Commands write to the working directory, as `aws s3 cp s3://bucket/key .` does.
  const std::string folder = job.has_output() ? guest::Inside(guest::kOutput) : "/tmp";
  return Sys(chdir(folder.c_str()), "enter " + folder);
}

// In `cmd | tee >(gzip >all.gz)`, bash ends before gzip has written its file.
void AwaitBackgroundJobs(pid_t group) {
  for (const absl::Time deadline = After(kBackgroundGrace); killpg(group, 0) == 0;) {
    if (absl::Now() > deadline) {
      WriteAll(STDERR_FILENO,
               "sandy: background jobs were killed; end with `wait` to let them finish\n")
          .IgnoreError();
      return;
    }
    absl::SleepFor(absl::Milliseconds(1));
  }
}

void SendClockReadings(const Channel& daemon, Interpreter& interpreter) {
  guest::FromRunner notice;
  do {
    notice.set_clock(interpreter.TakeClockReadings());
  } while (!notice.clock().empty() && daemon.Send(notice, absl::InfiniteFuture()).ok());
}

absl::StatusOr<int> Run(absl::string_view language) {
  const Channel daemon(UniqueFd(kDaemonFd), 64 * kMiB);
  ASSIGN_OR_RETURN(CommandServer commands, CommandServer::Listen(daemon));
  RETURN_IF_ERROR(
      Sys(setenv(guest::kRunnerPortVariable, absl::StrCat(commands.port()).c_str(), 1), "setenv"));
  // So that a set of strings has the same order in a replay. Python starts before the job's seed is
  // known.
  RETURN_IF_ERROR(Sys(setenv("PYTHONHASHSEED", "0", /*replace=*/1), "setenv"));
  const std::unique_ptr<Interpreter> interpreter = language == "python" ? MakePython() : MakeBash();
  ASSIGN_OR_RETURN(const guest::Job job, AwaitJob(daemon, *interpreter));
  RETURN_IF_ERROR(SetUp(job));
  ASSIGN_OR_RETURN(const Process process, interpreter->Start(job));
  // The readings go ahead of each claim, so that it can be replayed even if the run is killed
  // later.
  const auto send_clock = [&] { SendClockReadings(daemon, *interpreter); };
  RETURN_IF_ERROR(commands.ServeUntil(process.pidfd(), send_clock));
  ASSIGN_OR_RETURN(const int exit_code, process.Wait());
  send_clock();
  AwaitBackgroundJobs(process.pid());

  guest::FromRunner notice;
  notice.mutable_exit()->set_code(exit_code);
  for (std::string& name : interpreter->Packages())
    notice.mutable_exit()->add_packages(std::move(name));
  daemon.Send(notice, absl::InfiniteFuture()).IgnoreError();  // Then sandyd waits for the exit.
  return exit_code;
}

}  // namespace
}  // namespace sandy::runner

int main(int argc, char** argv) {
  std::ignore = signal(SIGPIPE, SIG_IGN);
  const absl::StatusOr<int> exit_code = sandy::runner::Run(argc == 2 ? argv[1] : "");
  if (exit_code.ok()) return *exit_code;
  sandy::WriteAll(STDERR_FILENO, "sandy: " + sandy::Message(exit_code.status()) + "\n")
      .IgnoreError();
  return absl::IsNotFound(exit_code.status()) ? sandy::runner::kNotFoundExit : 1;
}
