#include "sandyd/installation.h"

#include <filesystem>
#include <vector>

#include <absl/strings/str_join.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/base/trusted_path.h"

namespace sandy {
namespace {

absl::Status AddFolder(const Installation& installation, const std::filesystem::path& folder,
                       const std::filesystem::path& target, FileSet& files) {
  ASSIGN_OR_RETURN(const UniqueFd fd, Open(folder, O_PATH | O_DIRECTORY));
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(fd.get()));
  for (const std::string& name : names) {
    RETURN_IF_ERROR(installation.CheckTrust(folder / name));
    if (std::error_code error; std::filesystem::is_directory(folder / name, error)) {
      RETURN_IF_ERROR(AddFolder(installation, folder / name, target / name, files));
      continue;
    }
    ASSIGN_OR_RETURN(files[target / name], ReadFile(folder / name, 4 * kMiB));
  }
  return absl::OkStatus();
}

absl::StatusOr<Installation> FindBeside(const std::filesystem::path& self) {
  const std::string prefix = self.parent_path().parent_path();
  const std::string libexec = prefix + "/libexec/sandy/";
  const absl::Status own_trust = OpenTrusted(self).status();
  if (!own_trust.ok()) {
    LogAs(Severity::kWarning,
          "install Sandy with `cmake --install` before others rely on it: " + Message(own_trust));
  }
  Installation found = {.sealed = own_trust.ok(),
                        .spawn = libexec + "sandy-spawn",
                        .init = libexec + "sandy-init",
                        .gateway = libexec + "sandy-gateway",
                        .docker = libexec + "sandy-docker",
                        .entry = libexec + "sandy-entry",
                        .relay = libexec + "sandy-relay",
                        .agent = libexec + "sandy-agent",
                        .runner = libexec + "sandy-runner",
                        .command = libexec + "sandy-command",
                        .shim = prefix + "/bin/sandy-mcp",
                        .node_script = libexec + "sandy-node",
                        .make_initrd = prefix + "/share/sandy/guest/microvm/make-initrd.sh",
                        .guest_kernel = prefix + "/share/sandy/kernel",
                        .node = libexec + "node"};
  for (const std::string& helper :
       {found.spawn, found.init, found.gateway, found.docker, found.entry, found.relay, found.agent,
        found.runner, found.command, found.node_script}) {
    RETURN_IF_ERROR(Sys(access(helper.c_str(), X_OK), helper));
    RETURN_IF_ERROR(found.CheckTrust(helper));
  }
  RETURN_IF_ERROR(found.CheckTrust(found.make_initrd));
  const auto add = [&](const char* folder, const char* target, FileSet& files) {
    return AddFolder(found, prefix + "/share/sandy/" + folder, target, files);
  };
  RETURN_IF_ERROR(add("guest/node", "sandy/node", found.runtime_files));
  RETURN_IF_ERROR(add("guest/bridge", "sandy/bridge", found.runtime_files));
  RETURN_IF_ERROR(add("guest/modules", "workspace/node_modules", found.runtime_files));
  RETURN_IF_ERROR(add("guest/python", "sandy/python", found.runner_files));
  RETURN_IF_ERROR(add("guest/shell", "sandy/shell", found.runner_files));
  RETURN_IF_ERROR(add("guest/pypi", "sandy/pypi", found.pypi_files));
  RETURN_IF_ERROR(add("guest/builder", "sandy/builder", found.recipe_files));
  RETURN_IF_ERROR(add("guest/modules", "sandy/modules", found.recipe_files));  // To be indexed.
  RETURN_IF_ERROR(add("packages", "sandy/packages", found.recipe_files));
  const std::string index_format = "sandy/builder/search/format.js";
  found.runtime_files[index_format] = found.recipe_files[index_format];

  const std::string es_modules = R"({"type":"module"})";
  found.runtime_files["sandy/package.json"] = es_modules;
  found.runtime_files["workspace/package.json"] = es_modules;
  found.recipe_files["sandy/package.json"] = es_modules;
  return found;
}

}  // namespace

absl::StatusOr<Installation> Installation::Find() {
  std::error_code error;
  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) return ErrnoError("/proc/self/exe", error.value());
  absl::StatusOr<Installation> found = FindBeside(self);
  RETURN_IF_ERROR(Annotate(found.status(), "Sandy's installation cannot be used"));
  return found;
}

void Installation::AddPackages(const std::set<std::string>& pinned) {
  if (pinned.empty()) return;
  added_packages = pinned;
  recipe_files["sandy/packages/extra.json"] = "[\"" + absl::StrJoin(pinned, "\",\"") + "\"]";
}

absl::Status Installation::CheckTrust(const std::string& path) const {
  return sealed ? OpenTrusted(path).status() : absl::OkStatus();
}

}  // namespace sandy
