#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "lib/base/status.h"
#include "sandyd/image/image.h"

// Whether an outdated image may serve until a new one is built.
namespace sandy {

// Stands for what sandyd, the gateway and the programs in sandboxes take from an image: the format
// and meaning of the AWS tables, the files in node_modules/.sandy, the packages that Sandy's own
// code loads, and Node's major version. Raise it when an image that was built before a change would
// be wrong after it. tests/e2e/image-layout.test.mjs notices such changes.
inline constexpr uint32_t kImageLayout = 2;

// Lists the policy's packages in the tree at `folder`, before that is sealed.
absl::Status WriteAddedPackages(const std::string& folder, const std::set<std::string>& packages);

// The sealed tree at `folder`, with what it says of itself.
absl::StatusOr<Image> LoadImage(std::string folder, image::Manifest manifest);

// FAILED_PRECONDITION, with the reason, unless `image` may serve this release under a policy that
// adds `packages`. It may lack some of those, but must have no others.
absl::Status CheckImageCompatible(const Image& image, const std::set<std::string>& packages);

}  // namespace sandy
