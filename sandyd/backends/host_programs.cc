#include "sandyd/backends/host_programs.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/sandbox_layout.h"
#include "lib/base/status.h"
#include "sandyd/jails/libraries.h"

namespace sandy {
namespace {

// Returns the path of the dynamic loader, as seen from the image's root.
absl::StatusOr<std::string> FindLoader(const Image& image) {
  for (const char* folder : {"/lib64/", "/lib/"}) {
    const absl::StatusOr<UniqueFd> fd = Open(image.Root() + folder, O_PATH | O_DIRECTORY);
    if (!fd.ok()) continue;
    ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(fd->get()));
    for (const std::string& name : names) {
      if (absl::StartsWith(name, "ld-")) return folder + name;
    }
  }
  return absl::NotFoundError("the image has no dynamic loader");
}

}  // namespace

absl::Status BindHostPrograms(const Image& image, JailPlan& plan) {
  RETURN_IF_ERROR(plan.Bind(image.Root(), guest::kImageAside));
  RETURN_IF_ERROR(plan.Bind(image.Root() + "/node_modules", "node_modules"));
  // Most of these are links into /usr, and not every host has them all.
  for (const std::string path :
       {"usr", "bin", "sbin", "lib", "lib64", "etc/alternatives", "etc/ld.so.cache"}) {
    const absl::Status bound = plan.Bind("/" + path, path);
    if (!absl::IsNotFound(bound)) RETURN_IF_ERROR(bound);
  }
  return absl::OkStatus();
}

absl::Status BindToolPrefixes(const std::vector<std::string>& prefixes, JailPlan& plan) {
  for (const std::string& prefix : prefixes) {
    if (!absl::StartsWith(prefix + "/", "/usr/"))
      RETURN_IF_ERROR(plan.Bind(prefix, prefix.substr(1)));
  }
  return absl::OkStatus();
}

absl::Status LaunchBesideHostPrograms(const Image& image, guest::Launch& launch) {
  ASSIGN_OR_RETURN(const std::string loader, FindLoader(image));
  const std::string root = absl::StrCat("/", guest::kImageAside);
  std::vector<std::string> argv = {root + loader, "--library-path", root + "/lib",
                                   root + launch.argv(0)};
  argv.insert(argv.end(), launch.argv().begin() + 1, launch.argv().end());
  launch.mutable_argv()->Assign(argv.begin(), argv.end());
  auto& env = *launch.mutable_env();
  env.erase(std::remove(env.begin(), env.end(), kLibraryPathEnv), env.end());
  return absl::OkStatus();
}

}  // namespace sandy
