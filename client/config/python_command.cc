#include "client/config/python_command.h"

#include <algorithm>
#include <initializer_list>
#include <span>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "client/config/secrets.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "policy/pypi.h"

namespace sandy::config {
namespace {

struct Launcher {
  size_t words = 0;  // How many words of the command line name it. Zero if it is none.
  absl::string_view name;
  absl::string_view package_option;
};

Launcher LauncherOf(const std::vector<std::string>& command) {
  if (command.empty()) return {};
  const std::string program = BaseName(command[0]);
  if (program == "uvx") return {1, "uvx", "--from"};
  if (program == "uv" && command.size() > 2 && command[1] == "tool" && command[2] == "run") {
    return {3, "uv", "--from"};
  }
  if (program == "pipx" && command.size() > 1 && command[1] == "run") return {2, "pipx", "--spec"};
  return {};
}

bool IsOptionIn(absl::string_view option, std::initializer_list<absl::string_view> options) {
  return std::ranges::count(options, option) > 0;
}

absl::Status RefuseOption(const Launcher& launcher, absl::string_view option) {
  absl::string_view reason = "Sandy installs the package itself";
  if (absl::StartsWith(option, "--with") || option == "-w") {
    reason = "a server is one package, with the dependencies that it declares";
  } else if (absl::StrContains(option, "index") ||
             IsOptionIn(option, {"-i", "-f", "--find-links"})) {
    reason = "packages come only from the index in root's pip settings";
  } else if (IsOptionIn(option, {"-p", "--python"})) {
    reason = "a server runs on the host's python3, which the operator chooses";
  }
  return absl::InvalidArgumentError(absl::StrCat(launcher.name, "'s option ",
                                                 Quote(MaskSetting(option)),
                                                 " cannot be followed: ", reason, "; remove it"));
}

// Takes the launcher's own options from the front of `words`, and gives the value of its
// `package_option`, if any.
absl::StatusOr<std::string> TakeLauncherOptions(const Launcher& launcher,
                                                std::span<const std::string>& words) {
  std::vector<std::string> packages;
  while (!words.empty() && absl::StartsWith(words.front(), "-")) {
    const std::string& word = words.front();
    words = words.subspan(1);
    if (word == "--") break;
    // A short option's value can follow it with nothing between.
    const std::string option = word.substr(0, absl::StartsWith(word, "--") ? word.find('=') : 2);
    if (option != launcher.package_option) {
      // These do not change what runs.
      if (IsOptionIn(word, {"-q", "-qq", "--quiet", "--no-progress", "--isolated", "-n",
                            "--no-cache", "--refresh", "--native-tls"})) {
        continue;
      }
      return RefuseOption(launcher, option);
    }
    if (word != option) {
      packages.push_back(word.substr(option.size() + 1));
    } else if (!words.empty()) {
      packages.push_back(words.front());
      words = words.subspan(1);
    }
  }
  if (packages.size() > 1 || (packages.size() == 1 && packages[0].empty())) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a server is one package; give ", launcher.package_option, " once, with its name"));
  }
  return packages.empty() ? "" : packages[0];
}

absl::StatusOr<std::string> PinRequirement(absl::string_view written, absl::string_view fallback) {
  const std::string requirement = absl::StrReplaceAll(written, {{" ", ""}});
  const std::string name = requirement.substr(0, requirement.find_first_of("@=<>~!;("));
  const auto with = [&name](absl::string_view version) {
    return policy::PypiPackage::Parse(absl::StrCat(policy::kPypiPrefix, name, "@", version));
  };
  if (!with("1") || requirement.find_first_of(":/") != std::string::npos) {
    return absl::InvalidArgumentError(
        Quote(MaskSetting(written)) +
        " is not the name of a package on PyPI; URLs, files and folders cannot be pinned");
  }
  absl::string_view version = absl::string_view(requirement).substr(name.size());
  if (version.empty()) {
    version = fallback;
  } else if (!absl::ConsumePrefix(&version, "==")) {
    absl::ConsumePrefix(&version, "@");
  }
  if (const std::optional<policy::PypiPackage> package = with(version)) return package->Spec();
  return absl::InvalidArgumentError(
      absl::StrCat(Quote(MaskSetting(written)),
                   " has no exact version, and a tag or a range could change what runs; write ",
                   name, "==1.2.3, with the version that you want"));
}

}  // namespace

bool IsPythonCommand(const std::vector<std::string>& command) {
  return LauncherOf(command).words > 0;
}

absl::Status ReadPythonCommand(const std::vector<std::string>& command, ServerConfig& server) {
  const Launcher launcher = LauncherOf(command);
  std::span<const std::string> words = std::span(command).subspan(launcher.words);
  ASSIGN_OR_RETURN(const std::string package, TakeLauncherOptions(launcher, words));
  if (words.empty() || words.front().empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(launcher.name, " is given nothing to run; add ",
                     package.empty() ? "NAME==1.2.3" : "the name of the package's program"));
  }
  ASSIGN_OR_RETURN(server.package,
                   PinRequirement(package.empty() ? words.front() : package, server.version));
  if (!package.empty()) server.bin = words.front();
  server.args.assign(words.begin() + 1, words.end());
  return absl::OkStatus();
}

}  // namespace sandy::config
