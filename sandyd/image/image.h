#pragma once

#include <set>
#include <string>

#include "sandy/internal/image.pb.h"
#include "sandyd/jails/plan.h"

namespace sandy {

// A sealed tree that only root can change. It stays on disk for as long as anything holds it.
struct Image {
  // Node, its libraries and the packages, laid out as a sandbox sees them.
  std::string Root() const { return folder + "/root"; }
  std::string AwsCatalog() const { return folder + "/aws-catalog"; }
  std::string AwsAccess() const { return folder + "/aws-access"; }

  std::string folder;
  image::Manifest manifest;
  std::set<std::string> added_packages;  // From the policy under which it was built.
};

// Mounts each top-level entry of an image's root in the jail, read-only.
absl::Status BindImageRoot(const std::string& root, JailPlan& plan);

}  // namespace sandy
