#include "sandyd/installation.h"

#include <filesystem>
#include <vector>

#include "lib/base/file.h"
#include "lib/base/limits.h"

namespace sandy {
namespace {

absl::Status AddFolder(const std::string& folder, const std::string& target, FileSet& files) {
  ASSIGN_OR_RETURN(const UniqueFd fd, Open(folder, O_PATH | O_DIRECTORY));
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(fd.get()));
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(files[std::filesystem::path(target) / name],
                     ReadFile(std::filesystem::path(folder) / name, 4 * kMiB));
  }
  return absl::OkStatus();
}

absl::StatusOr<Installation> FindIn(const std::string& prefix) {
  const std::string libexec = prefix + "/libexec/sandy/";
  Installation found = {.spawn = libexec + "sandy-spawn",
                        .init = libexec + "sandy-init",
                        .gateway = libexec + "sandy-gateway",
                        .node = libexec + "node"};
  for (const std::string& helper : {found.spawn, found.init, found.gateway}) {
    RETURN_IF_ERROR(Sys(access(helper.c_str(), X_OK), helper));
  }
  const std::string share = prefix + "/share/sandy/";
  RETURN_IF_ERROR(AddFolder(share + "guest/runtime", "sandy/runtime", found.runtime_files));
  RETURN_IF_ERROR(
      AddFolder(share + "guest/module", "workspace/node_modules/sandy", found.runtime_files));
  RETURN_IF_ERROR(AddFolder(share + "guest/builder", "sandy/builder", found.recipe_files));
  RETURN_IF_ERROR(AddFolder(share + "packages", "sandy/packages", found.recipe_files));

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
  absl::StatusOr<Installation> found = FindIn(self.parent_path().parent_path());
  RETURN_IF_ERROR(Annotate(found.status(), "the installation is incomplete; run scripts/setup"));
  return found;
}

}  // namespace sandy
