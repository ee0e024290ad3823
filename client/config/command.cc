#include "client/config/command.h"

#include <algorithm>
#include <span>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "client/config/python_command.h"
#include "client/config/secrets.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "policy/packages.h"

namespace sandy::config {
namespace {

using Words = std::span<const std::string>;

// npm ignores what follows a "+".
absl::string_view WithoutBuild(absl::string_view version) {
  return version.substr(0, version.find('+'));
}

absl::StatusOr<std::string> Pin(absl::string_view spec, absl::string_view fallback) {
  const size_t at = spec.find('@', 1);
  const absl::string_view name = spec.substr(0, at);
  if (!policy::IsPackageName(name)) {
    return absl::InvalidArgumentError(
        Quote(MaskSetting(spec)) +
        " is not the name of an npm package; URLs, folders and aliases cannot be pinned");
  }
  const absl::string_view version = at == absl::string_view::npos ? fallback : spec.substr(at + 1);
  if (!IsExactVersion(version)) {
    return absl::InvalidArgumentError(
        absl::StrCat(Quote(MaskSetting(spec)),
                     " has no exact version, and a tag or a range could change what runs; write ",
                     name, "@1.2.3, with the version that you want"));
  }
  return absl::StrCat(name, "@", WithoutBuild(version));
}

// Takes npx's own options from the front of `words`, and gives the value of --package, if any.
absl::StatusOr<std::string> TakeOptions(Words& words) {
  constexpr absl::string_view kJoined = "--package=";
  std::vector<std::string> packages;
  while (!words.empty() && absl::StartsWith(words.front(), "-")) {
    const std::string& option = words.front();
    words = words.subspan(1);
    if (option == "--") break;
    if (option == "-p" || option == "--package") {
      if (words.empty()) break;
      packages.push_back(words.front());
      words = words.subspan(1);
    } else if (absl::StartsWith(option, kJoined)) {
      packages.push_back(option.substr(kJoined.size()));
    } else if (option != "-y" && option != "--yes") {
      return absl::InvalidArgumentError(
          absl::StrCat("Sandy installs the package itself, and cannot follow npx's option ",
                       Quote(option.substr(0, option.find('='))),
                       "; remove it. Only -y, --yes, -p and --package are known"));
    }
  }
  if (packages.size() > 1 || (packages.size() == 1 && packages[0].empty())) {
    return absl::InvalidArgumentError(
        "a server is one package; give --package once, with its name");
  }
  return packages.empty() ? "" : packages[0];
}

}  // namespace

bool IsExactVersion(absl::string_view version) {
  const absl::string_view core = WithoutBuild(version);
  const absl::string_view build = version.substr(core.size());
  return !policy::PinnedPackageName(absl::StrCat("x@", core)).empty() &&
         (build.empty() || (build.size() > 1 && std::ranges::all_of(build.substr(1), [](char c) {
                              return absl::ascii_isalnum(c) || c == '.' || c == '-';
                            })));
}

absl::Status ReadCommand(const std::vector<std::string>& command, ServerConfig& server) {
  if (command.empty() || command[0].empty()) {
    return absl::InvalidArgumentError(
        R"(must start with a program, as in ["npx", "-y", "NAME@1.2.3"])");
  }
  if (IsPythonCommand(command)) return ReadPythonCommand(command, server);
  Words words = Words(command).subspan(1);
  if (BaseName(command[0]) == "npx") {
    ASSIGN_OR_RETURN(const std::string package, TakeOptions(words));
    if (words.empty() || words.front().empty()) {
      return absl::InvalidArgumentError("npx is given nothing to run; add NAME@1.2.3");
    }
    ASSIGN_OR_RETURN(server.package,
                     Pin(package.empty() ? words.front() : package, server.version));
    if (!package.empty()) server.bin = words.front();
    words = words.subspan(1);
  } else if (absl::StrContains(command[0], '=') || absl::StrContains(command[0], "://") ||
             absl::StrContains(command[0], " -")) {
    // This looks like a whole command line, which may hold a secret. Refuse it, because a program's
    // name is shown and recorded.
    return absl::InvalidArgumentError(
        "must start with a program's name alone; make each argument an item of the list, and put "
        "variables in env");
  } else {
    server.program = command[0];
  }
  server.args.assign(words.begin(), words.end());
  return absl::OkStatus();
}

}  // namespace sandy::config
