#pragma once

#include <map>
#include <memory>
#include <string>

#include <absl/synchronization/mutex.h>

#include "sandyd/image/image.h"

namespace sandy {

// The images on disk: a folder for each, named by its id, and the symlink `current`. Thread-safe.
class ImageStore {
 public:
  // Also removes whatever a crash left behind.
  static absl::StatusOr<std::unique_ptr<ImageStore>> Open(const std::string& folder);

  explicit ImageStore(std::string folder) : folder_(std::move(folder)) {}

  // Null if there is none.
  std::shared_ptr<const Image> Current() const;

  // Creates an empty folder on the store's file system, for one build at a time.
  absl::StatusOr<std::string> MakeStaging() const;

  // Makes the sealed tree `built` the current image, in one step.
  absl::Status Publish(const std::string& built, const image::Manifest& manifest);

  absl::Status Withdraw();

  // Removes the staging folder, and every image that is neither current nor in use. Do not call
  // during a build.
  void Sweep();
  // Whether an old image that was kept because it was in use is now unused.
  bool HasReleased() const;

 private:
  const std::string folder_;
  mutable absl::Mutex mutex_;
  std::shared_ptr<const Image> current_ ABSL_GUARDED_BY(mutex_);
  std::multimap<std::string, std::weak_ptr<const Image>> retired_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
