#include "sandyd/image/compatibility.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy {
namespace {

// One name@version a line. An image with no added package has no such file.
constexpr const char* kAddedPackages = "/added-packages";

}  // namespace

absl::Status WriteAddedPackages(const std::string& folder, const std::set<std::string>& packages) {
  if (packages.empty()) return absl::OkStatus();
  return ReplaceFile(folder + kAddedPackages, absl::StrJoin(packages, "\n") + "\n", 0644);
}

absl::StatusOr<Image> LoadImage(std::string folder, image::Manifest manifest) {
  const absl::StatusOr<std::string> added = ReadFile(folder + kAddedPackages, 1 * kMiB);
  if (!absl::IsNotFound(added.status())) RETURN_IF_ERROR(added.status());
  Image image = {.folder = std::move(folder), .manifest = std::move(manifest)};
  if (added.ok()) image.added_packages = absl::StrSplit(*added, '\n', absl::SkipEmpty());
  return image;
}

absl::Status CheckImageCompatible(const Image& image, const std::set<std::string>& packages) {
  if (image.manifest.layout() != kImageLayout) {
    return absl::FailedPreconditionError(
        "the sandbox image is from another release of Sandy, and this release cannot use it");
  }
  for (const std::string& package : image.added_packages) {
    if (packages.contains(package)) continue;
    return absl::FailedPreconditionError(absl::StrCat(
        "the sandbox image has the package ", Quote(package), ", which the policy does not list"));
  }
  return absl::OkStatus();
}

}  // namespace sandy
