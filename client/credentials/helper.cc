#include "client/credentials/helper.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "client/common/remote_user.h"
#include "lib/base/capture.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy::client {
namespace {

constexpr size_t kMaxPrintedBytes = 1 * kMiB;
constexpr std::array kUsualPlaces = {"/usr/local/bin",
                                     "/usr/bin",
                                     "/bin",
                                     "~/.local/bin",
                                     "~/bin",
                                     "/snap/bin",
                                     "/home/linuxbrew/.linuxbrew/bin"};

// Relative entries are dropped: the working directory is a project's, which an agent can write.
std::vector<std::string> SearchPath(const Environment& environment) {
  std::vector<std::string> folders = absl::StrSplit(Variable(environment, "PATH"), ':');
  for (const char* place : kUsualPlaces) {
    std::string folder = ExpandHome(environment, place);
    if (std::ranges::count(folders, folder) == 0) folders.push_back(std::move(folder));
  }
  std::erase_if(folders, [](const std::string& folder) { return !absl::StartsWith(folder, "/"); });
  return folders;
}

std::optional<std::string> FindProgram(const std::string& name,
                                       const std::vector<std::string>& folders) {
  struct stat info = {};
  if (absl::StrContains(name, '/')) {
    return stat(name.c_str(), &info) == 0 ? std::optional(name) : std::nullopt;
  }
  for (const std::string& folder : folders) {
    std::string path = absl::StrCat(folder, "/", name);
    if (stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode) &&
        access(path.c_str(), X_OK) == 0) {
      return path;
    }
  }
  return std::nullopt;
}

std::string LoginProfile(const Helper& helper) {
  if (!helper.aws_profile.empty()) return helper.aws_profile;
  const auto flag = std::ranges::find(helper.argv, "--profile");
  return helper.argv.end() - flag > 1 ? *(flag + 1) : Variable(helper.environment, "AWS_PROFILE");
}

// The remedy for a failure, from the phrases that the AWS CLI uses, whether it is the helper or is
// run by it.
std::string Remedy(const Helper& helper, const std::string& complaint) {
  const std::string lower = absl::AsciiStrToLower(complaint);
  const auto says = [&lower](absl::string_view phrase) { return absl::StrContains(lower, phrase); };
  const std::string name = LoginProfile(helper);
  const std::string profile = name.empty() ? "" : " --profile " + Printable(name);
  if ((says("sso ") || says("sso:")) && (says("expired") || says("token") || says("login"))) {
    return absl::StrCat("The SSO login has expired or is missing: run `aws sso login", profile,
                        "`");
  }
  if (says("aws login")) {
    return absl::StrCat("The login has expired: run `aws login", profile, "`");
  }
  if (says("mfa code")) {
    return absl::StrCat("It needs an MFA code: run `aws sts get-caller-identity", profile,
                        "` in a terminal first");
  }
  if (says("invalid choice") && std::ranges::count(helper.argv, "export-credentials") > 0) {
    return "This AWS CLI is too old: install version 2.9 or later";
  }
  std::string cause;
  for (const char* known : {"AccessDenied", "ExpiredToken", "InvalidClientTokenId",
                            "Could not connect", "Unable to locate credentials"}) {
    if (absl::StrContains(complaint, known)) cause = absl::StrCat("It reported \"", known, "\". ");
  }
  return cause + "What it printed may hold secrets, so run it in a terminal to see why";
}

absl::StatusOr<std::string> Run(const Helper& helper, const std::stop_token& stop) {
  const std::vector<std::string> folders = SearchPath(helper.environment);
  const std::optional<std::string> program = FindProgram(helper.argv[0], folders);
  if (!program) {
    return absl::AbortedError(absl::StrCat(
        "was not found. ", helper.install_hint.empty()
                               ? "Install it, or give its full path"
                               : Printable(absl::StripAsciiWhitespace(helper.install_hint))));
  }
  std::vector<std::string> argv = helper.argv;
  argv[0] = *program;
  std::vector<std::string> variables = {"PATH=" + absl::StrJoin(folders, ":")};
  for (const auto& [name, value] : helper.environment) {
    if (name != "PATH") variables.push_back(absl::StrCat(name, "=", value));
  }

  absl::StatusOr<Captured> ran = Capture(
      argv, variables, {helper.timeout, kMaxPrintedBytes, [&] { return stop.stop_requested(); }});
  if (absl::IsDeadlineExceeded(ran.status())) {
    return absl::AbortedError(Message(ran.status()) +
                              "; if it waits for a login, log in from a terminal first");
  }
  if (!ran.ok()) return ran.status();
  if (ran->exit_code == 0) return std::move(ran->out);
  return absl::AbortedError(
      absl::StrCat("exited with ", ran->exit_code, ". ", Remedy(helper, ran->err)));
}

}  // namespace

absl::StatusOr<std::vector<std::string>> SplitCommand(absl::string_view command) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < command.size(); ++i) {
    const char c = command[i];
    if (quote == 0 && absl::ascii_isspace(c)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\\' && quote != '\'') {
      if (++i == command.size()) return absl::InvalidArgumentError("it ends in a backslash");
      if (quote == '"' && command[i] != '"' && command[i] != '\\') words.back() += '\\';
      words.back() += command[i];
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (quote != 0 && c == quote) {
      quote = 0;
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) return absl::InvalidArgumentError("a quotation mark is not closed");
  if (words.empty() || words[0].empty()) return absl::InvalidArgumentError("it names no program");
  return words;
}

absl::StatusOr<std::string> RunHelper(const Helper& helper, const std::stop_token& stop) {
  if (IsRemoteUser()) return absl::AbortedError("no credential helper runs for a remote user");
  const std::string& name = helper.argv.at(0);
  if (absl::StrContains(name.substr(0, name.find('/')), '=')) {
    return absl::AbortedError(
        "its command starts by setting a variable, but no shell runs it; put `env` first");
  }
  absl::StatusOr<std::string> printed = Run(helper, stop);
  if (printed.ok()) return printed;
  // Cut at any option, as a whole command line is sometimes given as the program by mistake.
  return absl::AbortedError(
      absl::StrCat(Quote(name.substr(0, name.find(" -"))), " ", printed.status().message()));
}

}  // namespace sandy::client
