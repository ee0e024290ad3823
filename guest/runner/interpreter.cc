#include "guest/runner/interpreter.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "lib/base/known_tools.h"
#include "lib/base/sandbox_layout.h"

namespace sandy::runner {

absl::StatusOr<Process> SpawnFromPath(std::vector<std::string> argv, const std::vector<int>& fds) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) variables.emplace_back(*entry);
  const std::string name = argv.front();
  for (const absl::string_view folder :
       absl::StrSplit(absl::NullSafeStringView(getenv("PATH")), ':')) {
    argv.front() = absl::StrCat(folder, "/", name);
    std::error_code error;
    if (std::filesystem::is_regular_file(argv.front(), error) &&
        access(argv.front().c_str(), X_OK) == 0) {
      return Process::Spawn(argv, variables, fds);
    }
  }
  return absl::NotFoundError(absl::StrCat(name, " is not installed; ", HowToInstall(name)));
}

std::vector<std::string> ScriptAndArguments(const guest::Job& job) {
  std::vector<std::string> words = {
      absl::StrCat(guest::Inside(guest::kScripts), "/", job.script())};
  words.insert(words.end(), job.args().begin(), job.args().end());
  return words;
}

}  // namespace sandy::runner
