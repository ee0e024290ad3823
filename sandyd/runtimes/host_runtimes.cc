#include "sandyd/runtimes/host_runtimes.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "lib/base/limits.h"
#include "lib/base/sandbox_layout.h"
#include "policy/languages.h"
#include "sandyd/runtimes/host_tools.h"

namespace sandy {

absl::Status HostRuntime::Equip(const ToolPrefixes& prefixes, SandboxSpec& spec) const {
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kUnavailable, CheckHostTools(prefixes)));
  spec.host_programs = true;
  spec.tool_prefixes = prefixes;
  // Commands keep downloads in /tmp, which counts towards the memory limit.
  spec.tmp_bytes = std::max(spec.tmp_bytes, spec.limits.memory_bytes / 4 * 3);
  // Some programs take no variable, and read the system's CAs from Debian's or Red Hat's path.
  for (const char* path :
       {"etc/ssl/certs/ca-certificates.crt", "etc/pki/tls/certs/ca-bundle.crt"}) {
    spec.files[path] = spec.files.at(guest::kGatewayCa);
  }

  guest::Launch& launch = spec.launch;
  launch.add_argv(guest::Inside(guest::kRunner));
  launch.add_argv(policy::LanguageName(language()));
  launch.add_env("PATH=" + absl::StrJoin(SearchPath(prefixes), ":"));
  launch.add_env("HOME=" + guest::Inside(guest::kHome));
  launch.add_env("BASH_ENV=" + guest::Inside(guest::kShellStartup));
  launch.add_env("PYTHONPATH=" + guest::Inside(guest::kPythonModules));
  for (const char* fixed : {"USER=sandy", "LANG=C.UTF-8", "AWS_PAGER="}) launch.add_env(fixed);
  // For a few services botocore would choose SigV4a, which the gateway cannot check.
  launch.add_env("AWS_AUTH_SCHEME_PREFERENCE=sigv4");
  // Go and NumPy would start a thread for each core of the host, and so exhaust limits.pids.
  const uint32_t threads = std::max(2U, (spec.limits.cpu_percent + 99) / 100);
  for (const char* name : {"GOMAXPROCS=", "OMP_NUM_THREADS="}) {
    launch.add_env(absl::StrCat(name, threads));
  }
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
