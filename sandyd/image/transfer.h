#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "sandy/v1/sandy.pb.h"
#include "sandyd/image/manager.h"

namespace sandy {

// Carries the image between hosts. To sandyd an archive is only bytes: guest/builder/pack.ts and
// unpack.ts make and read it, in jails with no network. Thread-safe.
class ImageTransfer {
 public:
  using Send = std::function<bool(const v1::ImagePart&)>;
  using Receive = std::function<bool(v1::ImagePart&)>;

  // `folder` holds an export while it is made. Removes whatever a crash left there.
  ImageTransfer(std::string folder, const Installation& installation, Jailer& jailer,
                ImageManager& images, audit::Log& audit);

  absl::Status Export(const audit::Subject& who, const Send& send,
                      const std::function<bool()>& goes_on);

  // The current image stays unless this succeeds.
  absl::Status Import(const audit::Subject& who, const Receive& receive,
                      const std::function<bool()>& goes_on);

 private:
  // Returns the archive, which no longer has a name.
  absl::StatusOr<UniqueFd> Pack(const Image& image, const std::function<bool()>& goes_on);

  absl::Status SaveArchive(const std::string& staging, const v1::Image& announced,
                           const Receive& receive) const;
  absl::Status Unpack(const std::string& staging, const v1::Image& announced,
                      const std::function<bool()>& goes_on);
  absl::StatusOr<image::Manifest> SealAndCheck(const std::string& tree,
                                               const v1::Image& announced) const;

  const std::string folder_;
  const Installation& installation_;
  Jailer& jailer_;
  ImageManager& images_;
  audit::Log& audit_;
  std::atomic<bool> packing_ = false;
};

}  // namespace sandy
