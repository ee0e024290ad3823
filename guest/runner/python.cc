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

namespace sandy::runner {
namespace {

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
    // If Python has ended, its own output and exit code say why.
    Tell({{"argv", ScriptAndArguments(job)},
          {"env", std::vector<std::string>(job.env().begin(), job.env().end())},
          {"cwd", std::filesystem::current_path(error).string()}})
        .IgnoreError();
    return std::move(process_);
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
    return SpawnFromPath({"python3", "-m", "sandy._runner"},
                         {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, link.second.get()});
  }

  absl::Status Tell(const nlohmann::json& message) const {
    return WriteAll(link_.get(), message.dump(-1, ' ', /*ensure_ascii=*/true,
                                              nlohmann::json::error_handler_t::replace) +
                                     "\n");
  }

  UniqueFd link_;
  absl::StatusOr<Process> process_;
};

}  // namespace

std::unique_ptr<Interpreter> MakePython() { return std::make_unique<Python>(); }

}  // namespace sandy::runner
