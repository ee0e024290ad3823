// The `sandy` command inside a sandbox. The Python module of the same name runs it too.

#include <unistd.h>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "guest/command/commands.h"
#include "lib/base/file.h"
#include "lib/base/known_tools.h"
#include "lib/base/text.h"

namespace sandy::command {

absl::Status ReportProgress(absl::string_view message) {
  const std::string line =
      absl::StrJoin(absl::StrSplit(message, absl::ByAnyChar("\r\n"), absl::SkipWhitespace()), " ");
  return WriteAll(STDERR_FILENO, absl::StrCat("[--> ", line, "\n"));
}

namespace {

constexpr absl::string_view kUsage = R"(usage:
  sandy progress MESSAGE
      Tells whoever is waiting for the run what it is doing now.
  sandy evidence --summary TEXT [--hypothesis ID]... [--data-file FILE]
      Records a finding, with the hash of its data file, and prints the entry. Needs a session.
  sandy mcp call [--json] SERVER TOOL [JSON]
      Calls a tool of an MCP server, and prints its text, or with --json its whole result.
      If JSON is -, the arguments are read from stdin.
  sandy missing PROGRAM
      Says how to get a program that is not installed.
)";

absl::Status Dispatch(const std::vector<std::string>& words) {
  const std::string name = words.empty() ? "--help" : words.front();
  const std::vector<std::string> rest(words.begin() + (words.empty() ? 0 : 1), words.end());
  if (name == "--help" || name == "-h" || name == "help") return WriteAll(STDOUT_FILENO, kUsage);
  if (name == "progress") return ReportProgress(absl::StrJoin(rest, " "));
  if (name == "evidence") return AppendEvidence(rest);
  if (name == "mcp" && !rest.empty() && rest.front() == "call") {
    return CallTool({rest.begin() + 1, rest.end()});
  }
  if (name == "missing" && rest.size() == 1) {
    return WriteAll(STDERR_FILENO, absl::StrCat(Printable(rest.front()), ": command not found; ",
                                                HowToInstall(rest.front()), "\n"));
  }
  return absl::InvalidArgumentError("unknown command " + Quote(absl::StrJoin(words, " ")));
}

}  // namespace
}  // namespace sandy::command

int main(int argc, char** argv) {
  const absl::Status done = sandy::command::Dispatch({argv + 1, argv + argc});
  if (done.ok()) return 0;
  const bool is_misuse = absl::IsInvalidArgument(done);
  const std::string message =
      absl::StrCat("sandy: ", done.message(), is_misuse ? ". See `sandy --help`\n" : "\n");
  sandy::WriteAll(STDERR_FILENO, message).IgnoreError();
  return is_misuse ? 2 : 1;
}
