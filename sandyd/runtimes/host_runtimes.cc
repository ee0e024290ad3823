#include "sandyd/runtimes/host_runtimes.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/limits.h"
#include "lib/base/sandbox_layout.h"
#include "policy/languages.h"
#include "sandyd/runtimes/host_tools.h"

namespace sandy {

absl::Status HostRuntime::Equip(const ToolPrefixes& prefixes, SandboxSpec& spec) const {
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kUnavailable, AddHostTools(prefixes, spec)));
  spec.has_runner = true;
  guest::Launch& launch = spec.launch;
  launch.add_argv(guest::Inside(guest::kRunner));
  launch.add_argv(policy::LanguageName(language()));
  launch.add_env("HOME=" + guest::Inside(guest::kHome));
  launch.add_env("BASH_ENV=" + guest::Inside(guest::kShellStartup));
  launch.add_env("PYTHONPATH=" + guest::Inside(guest::kPythonModules));
  launch.add_env("LANG=C.UTF-8");
  return absl::OkStatus();
}

std::vector<v1::HostTool> HostRuntime::FindTools(const ToolPrefixes& prefixes) const {
  return FindHostTools(prefixes);
}

absl::Status ShellRuntime::CheckSnippet(const v1::Snippet& snippet) const {
  if (!snippet.has_code() || !snippet.cached().empty() || !snippet.save_as().empty() ||
      snippet.has_tests()) {
    return absl::InvalidArgumentError(
        "give a command; only TypeScript can be cached or have tests");
  }
  if (absl::StrContains(snippet.code(), '\0')) {
    return absl::InvalidArgumentError("a command cannot contain a NUL character");
  }
  if (snippet.code().size() <= kMaxCommandBytes) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrCat("the command exceeds the limit of ", kMaxCommandBytes,
                                            " bytes; run it as a .sh file"));
}

absl::Status PythonRuntime::CheckSnippet(const v1::Snippet& /*snippet*/) const {
  return absl::InvalidArgumentError("run Python as a .py file, or with python3 in a shell command");
}

}  // namespace sandy
