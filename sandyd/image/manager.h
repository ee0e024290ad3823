#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "policy/aws.h"
#include "policy/live.h"
#include "sandy/v1/sandy.pb.h"
#include "sandyd/audit/log.h"
#include "sandyd/image/builder.h"
#include "sandyd/image/image_store.h"

namespace sandy {

// Copies into `view` what a client may know of `manifest`.
void DescribeManifest(const image::Manifest& manifest, v1::Image& view);

// Owns the shared image, and runs at most one build of it at a time. Thread-safe.
class ImageManager {
 public:
  ImageManager(const Installation& installation, const policy::LivePolicy& policy, Jailer& jailer,
               ImageStore& store, audit::Log& audit);
  ~ImageManager();

  // The image for a run, which may be an outdated one that is fit to serve. FAILED_PRECONDITION,
  // with the remedy, if there is none.
  absl::StatusOr<std::shared_ptr<const Image>> Acquire() const;

  // What each AWS operation of the image's SDK does.
  absl::StatusOr<std::shared_ptr<const policy::AwsAccessTable>> AwsTable(const Image& image);

  v1::Image Describe() const;

  // Starts a build if one is needed, and follows it for as long as `report` returns true.
  absl::StatusOr<v1::Image> Create(const audit::Subject& who, bool force,
                                   const std::function<bool(const std::string&)>& report);

  // Takes the place of a build, on the calling thread. `make` seals an image at `staging`/image.
  using Maker = std::function<absl::StatusOr<image::Manifest>(const std::string& staging)>;
  absl::Status Replace(const Maker& make);

  // Gives whether there was an image. Runs that hold it finish on it.
  absl::StatusOr<bool> Delete(const audit::Subject& who);

  // Removes old images that nothing holds any more.
  void Sweep();

  // Ends any build, and refuses new ones.
  void Stop() { stopping_ = true; }
  // Returns when no build is under way.
  void AwaitBuild();

 private:
  struct Build {
    const absl::Time started = absl::Now();
    absl::Mutex mutex;  // Taken after `mutex_`.
    std::vector<std::string> lines ABSL_GUARDED_BY(mutex);
    std::optional<absl::Status> result ABSL_GUARDED_BY(mutex);
  };

  absl::Status CheckUsable(const Image* image) const;
  absl::StatusOr<std::shared_ptr<Build>> JoinOrStart(const audit::Subject& who, bool force);
  void RunBuild(const audit::Subject& who, Build& build);
  absl::StatusOr<std::string> BuildAndPublish(const Progress& progress);

  const Installation& installation_;
  const policy::LivePolicy& policy_;
  const std::string recipe_;
  Jailer& jailer_;
  ImageStore& store_;
  audit::Log& audit_;

  absl::Mutex table_mutex_;
  std::string table_image_id_ ABSL_GUARDED_BY(table_mutex_);
  std::shared_ptr<const policy::AwsAccessTable> table_ ABSL_GUARDED_BY(table_mutex_);

  std::atomic<bool> stopping_ = false;
  std::atomic<bool> building_ = false;
  absl::Mutex mutex_;  // Held throughout a delete.
  std::shared_ptr<Build> build_ ABSL_GUARDED_BY(mutex_);
  std::jthread builder_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
