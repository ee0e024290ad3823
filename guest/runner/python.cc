// Starts Python before its job comes, so that it can load boto3 meanwhile.
// guest/python/sandy/_runner.py is the other side, and describes the lines that the two exchange.

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "guest/runner/interpreter.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"

namespace sandy::runner {
namespace {

constexpr off_t kClockFileBytes = 1 * kMiB;
constexpr size_t kClockPartBytes = 16 * kKiB;

class Python final : public Interpreter {
 public:
  Python() : process_(Launch()) {}

  int Preload(const guest::Preload& preload) override {
    const std::vector<std::string> packages(preload.packages().begin(), preload.packages().end());
    return process_.ok() && Tell({{"preload", packages}}).ok() ? link_.get() : -1;
  }

  absl::StatusOr<Process> Start(const guest::Job& job) override {
    RETURN_IF_ERROR(process_.status());
    std::error_code error;
    nlohmann::json request = {{"argv", ScriptAndArguments(job)},
                              {"env", std::vector<std::string>(job.env().begin(), job.env().end())},
                              {"cwd", std::filesystem::current_path(error).string()},
                              {"seed", job.seed()}};
    if (job.has_replay()) {
      request["replay"] = {{"clock", job.replay().clock()},
                           {"startedAtMs", job.replay().started_at_ms()}};
    }
    Tell(request).IgnoreError();  // If Python has ended, its own output and exit code say why.
    return std::move(process_);
  }

  // Python writes from the start of the file, and the rest is zeros.
  std::string TakeClockReadings() override {
    std::string part(kClockPartBytes, '\0');
    const ssize_t size = pread(clock_file_.get(), part.data(), part.size(), clock_bytes_taken_);
    part.resize(std::min<size_t>(std::max<ssize_t>(size, 0), part.find('\0')));
    clock_bytes_taken_ += std::ssize(part);
    return part;
  }

  std::vector<std::string> Packages() override {
    std::array<char, 4096> said;
    const ssize_t size = recv(link_.get(), said.data(), said.size(), MSG_DONTWAIT);
    return absl::StrSplit(absl::string_view(said.data(), std::max<ssize_t>(size, 0)),
                          absl::ByAnyChar(" \n"), absl::SkipEmpty());
  }

 private:
  absl::StatusOr<Process> Launch() {
    ASSIGN_OR_RETURN(FdPair link, MakeSocketPair());
    link_ = std::move(link.first);
    ASSIGN_OR_RETURN(clock_file_, Open("/tmp", O_TMPFILE | O_RDWR, 0600));
    RETURN_IF_ERROR(Sys(ftruncate(clock_file_.get(), kClockFileBytes), "size the clock's file"));
    return SpawnFromPath(
        {"python3", "-m", "sandy._runner"},
        {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, link.second.get(), clock_file_.get()});
  }

  absl::Status Tell(const nlohmann::json& message) const {
    return WriteAll(link_.get(), message.dump(-1, ' ', /*ensure_ascii=*/true,
                                              nlohmann::json::error_handler_t::replace) +
                                     "\n");
  }

  UniqueFd link_;
  UniqueFd clock_file_;
  off_t clock_bytes_taken_ = 0;
  absl::StatusOr<Process> process_;
};

}  // namespace

std::unique_ptr<Interpreter> MakePython() { return std::make_unique<Python>(); }

}  // namespace sandy::runner
