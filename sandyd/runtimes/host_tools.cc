#include "sandyd/runtimes/host_tools.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "lib/base/known_tools.h"
#include "lib/base/sandbox_layout.h"
#include "lib/base/trusted_path.h"
#include "policy/tool_prefixes.h"

namespace sandy {
namespace {

namespace fs = std::filesystem;

// A link that leads out of the mounted folders, as one into /snap does, is broken in a sandbox.
bool RunsInSandbox(const std::string& path, const ToolPrefixes& prefixes) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!fs::is_regular_file(status) ||
      (status.permissions() & fs::perms::others_exec) == fs::perms::none) {
    return false;
  }
  const std::string target = fs::canonical(path, error);
  const auto holds_target = [&](const std::string& folder) {
    return absl::StartsWith(target, folder + "/");
  };
  return holds_target("/usr") || holds_target("/bin") ||
         std::ranges::any_of(prefixes, holds_target);
}

// Empty if there is no such program.
std::string FindOnSearchPath(const char* name, const ToolPrefixes& prefixes) {
  for (const std::string& folder : SearchPath(prefixes)) {
    if (RunsInSandbox(folder + "/" + name, prefixes)) return folder + "/" + name;
  }
  return "";
}

}  // namespace

std::vector<std::string> SearchPath(const ToolPrefixes& prefixes) {
  std::vector<std::string> folders;
  for (const std::string& prefix : prefixes) folders.push_back(prefix + "/bin");
  folders.insert(folders.end(),
                 {guest::Inside(guest::kCommandFolder), "/usr/local/bin", "/usr/bin", "/bin"});
  return folders;
}

std::vector<v1::HostTool> FindHostTools(const ToolPrefixes& prefixes) {
  std::vector<v1::HostTool> tools;
  for (const KnownTool& known : kKnownTools) {
    v1::HostTool& tool = tools.emplace_back();
    tool.set_name(known.name);
    tool.set_path(FindOnSearchPath(known.name, prefixes));
  }
  return tools;
}

absl::Status CheckHostTools(const ToolPrefixes& prefixes) {
  for (const std::string& prefix : prefixes) {
    RETURN_IF_ERROR(Annotate(policy::CheckToolFolder(prefix),
                             "an operator must fix the policy's tools.prefixes"));
  }
  std::vector<std::string> paths = {"/usr/local/bin", "/usr/bin"};
  for (const v1::HostTool& tool : FindHostTools(prefixes)) {
    if (!tool.path().empty()) paths.push_back(tool.path());
  }
  for (const std::string& path : paths) {
    const absl::Status trusted = OpenTrusted(path).status();
    if (absl::IsNotFound(trusted)) continue;
    RETURN_IF_ERROR(
        Annotate(trusted, "an operator must make the host's programs safe to run for others"));
  }
  return absl::OkStatus();
}

absl::Status AddHostTools(const ToolPrefixes& prefixes, SandboxSpec& spec) {
  RETURN_IF_ERROR(CheckHostTools(prefixes));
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
  launch.add_env("PATH=" + absl::StrJoin(SearchPath(prefixes), ":"));
  for (const char* fixed : {"USER=sandy", "AWS_PAGER="}) launch.add_env(fixed);
  // For a few services botocore would choose SigV4a, which the gateway cannot check.
  launch.add_env("AWS_AUTH_SCHEME_PREFERENCE=sigv4");
  // Go and NumPy would start a thread for each core of the host, and so exhaust limits.pids.
  const uint32_t threads = std::max(2U, (spec.limits.cpu_percent + 99) / 100);
  for (const char* name : {"GOMAXPROCS=", "OMP_NUM_THREADS="}) {
    launch.add_env(absl::StrCat(name, threads));
  }
  return absl::OkStatus();
}

absl::StatusOr<HostPython> FindHostPython(const ToolPrefixes& prefixes) {
  RETURN_IF_ERROR(CheckHostTools(prefixes));
  HostPython python = {.path = FindOnSearchPath("python3", prefixes), .prefixes = prefixes};
  if (python.path.empty()) {
    return absl::FailedPreconditionError("a server from PyPI needs python3; " +
                                         HowToInstall("python3"));
  }
  std::error_code error;
  const fs::path real = fs::canonical(python.path, error);
  if (error) return ErrnoError("find " + python.path, error.value());
  python.identity = real;
  if (absl::StartsWith(real.filename().string(), "python3.")) return python;
  // Its name does not give its version, so any change to the file may be a new one.
  struct stat info = {};
  RETURN_IF_ERROR(Sys(stat(real.c_str(), &info), python.path));
  absl::StrAppend(&python.identity, " ", info.st_size, " ", info.st_mtim.tv_sec);
  return python;
}

}  // namespace sandy
