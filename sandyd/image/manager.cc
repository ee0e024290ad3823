#include "sandyd/image/manager.h"

#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/base/thread.h"
#include "lib/base/time.h"
#include "sandyd/image/compatibility.h"

namespace sandy {
namespace {

constexpr absl::Duration kHeartbeat = absl::Seconds(5);
constexpr size_t kMaxLines = 2000;

}  // namespace

void DescribeManifest(const image::Manifest& manifest, v1::Image& view) {
  view.set_id(manifest.id());
  view.set_created_at_ms(manifest.created_at_ms());
  view.set_node_version(manifest.node_version());
  view.set_files(manifest.files());
  view.set_bytes(manifest.bytes());
}

ImageManager::ImageManager(const Installation& installation, const policy::LivePolicy& policy,
                           Jailer& jailer, ImageStore& store, audit::Log& audit)
    : installation_(installation),
      policy_(policy),
      recipe_(Sha256OfFiles(installation.recipe_files)),
      jailer_(jailer),
      store_(store),
      audit_(audit) {}

ImageManager::~ImageManager() { Stop(); }

absl::StatusOr<std::shared_ptr<const Image>> ImageManager::Acquire() const {
  std::shared_ptr<const Image> image = store_.Current();
  const absl::Status usable = CheckUsable(image.get());
  if (usable.ok()) return image;
  return absl::FailedPreconditionError(absl::StrCat(
      Message(usable), building_ ? "; a new one is being built, so wait for it" : "; build one",
      R"( with `sandyctl image create`, or the tool sandy_image with action "create")"));
}

absl::Status ImageManager::CheckUsable(const Image* image) const {
  if (image == nullptr) return absl::FailedPreconditionError("there is no sandbox image");
  if (image->manifest.recipe() == recipe_) return absl::OkStatus();
  return CheckImageCompatible(*image, installation_.added_packages);
}

absl::StatusOr<std::shared_ptr<const policy::AwsAccessTable>> ImageManager::AwsTable(
    const Image& image) {
  const absl::MutexLock lock(&table_mutex_);
  if (table_image_id_ == image.manifest.id()) return table_;
  const absl::StatusOr<std::string> text = ReadFile(image.AwsAccess(), 16 * kMiB);
  auto table = text.ok() ? policy::AwsAccessTable::Parse(*text) : text.status();
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kInternal,
                           Annotate(table.status(), "the image is damaged; delete and create it")));
  table_ = std::make_shared<const policy::AwsAccessTable>(*std::move(table));
  table_image_id_ = image.manifest.id();
  return table_;
}

v1::Image ImageManager::Describe() const {
  v1::Image view;
  view.set_building(building_);
  const std::shared_ptr<const Image> image = store_.Current();
  if (!image) {
    view.set_state(v1::Image::MISSING);
    return view;
  }
  const image::Manifest& manifest = image->manifest;
  view.set_state(manifest.recipe() == recipe_ ? v1::Image::READY : v1::Image::OUTDATED);
  view.set_usable(CheckUsable(image.get()).ok());
  DescribeManifest(manifest, view);
  return view;
}

absl::StatusOr<v1::Image> ImageManager::Create(
    const audit::Subject& who, bool force, const std::function<bool(const std::string&)>& report) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Build> build, JoinOrStart(who, force));
  for (size_t shown = 0; build;) {
    const auto has_news = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(build->mutex) {
      return shown < build->lines.size() || build->result;
    };
    absl::ReleasableMutexLock lock(&build->mutex);
    // This timeout follows the wall clock, which is harmless for a line of progress.
    build->mutex.AwaitWithTimeout(absl::Condition(&has_news), kHeartbeat);
    std::string line;
    if (shown < build->lines.size()) {
      line = build->lines[shown++];
    } else if (build->result) {
      RETURN_IF_ERROR(*build->result);
      break;
    } else {
      line = absl::StrCat("working (", absl::ToInt64Seconds(absl::Now() - build->started), " s)");
    }
    lock.Release();
    if (!report(line)) return absl::CancelledError("the caller left; the build goes on");
  }
  return Describe();
}

absl::Status ImageManager::Replace(const Maker& make) {
  const auto build = std::make_shared<Build>();
  {
    // On a host with no registry, the build that starts with sandyd soon fails.
    const auto is_idle = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !build_; };
    const absl::MutexLock lock(&mutex_);
    if (!mutex_.AwaitWithTimeout(absl::Condition(&is_idle), absl::Seconds(30))) {
      return absl::AbortedError("an image is being built; try again when that has ended");
    }
    if (stopping_) return absl::UnavailableError("sandyd is stopping");
    build_ = build;
    building_ = true;
  }
  absl::Status replaced = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const std::string staging, store_.MakeStaging());
    ASSIGN_OR_RETURN(const image::Manifest manifest, make(staging));
    return store_.Publish(staging + "/image", manifest);
  }();
  store_.Sweep();

  const absl::MutexLock lock(&mutex_);
  build_.reset();
  building_ = false;
  const absl::MutexLock build_lock(&build->mutex);
  build->result =
      replaced.ok()
          ? replaced
          : absl::AbortedError("an import of an image was under way, and failed; try again");
  return replaced;
}

absl::StatusOr<bool> ImageManager::Delete(const audit::Subject& who) {
  const absl::MutexLock lock(&mutex_);
  if (build_) return absl::AbortedError("the image is being built; delete it when that has ended");
  std::shared_ptr<const Image> image = store_.Current();
  const bool existed = image != nullptr;
  if (existed) {
    RETURN_IF_ERROR(audit_.Append("image_delete", who, {{"id", image->manifest.id()}}).status());
    RETURN_IF_ERROR(store_.Withdraw());
    image.reset();
  }
  store_.Sweep();
  return existed;
}

void ImageManager::Sweep() {
  const absl::MutexLock lock(&mutex_);
  if (!build_) store_.Sweep();  // A build sweeps when it ends.
}

void ImageManager::AwaitBuild() {
  const auto is_idle = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !build_; };
  const absl::MutexLock lock(&mutex_);
  mutex_.Await(absl::Condition(&is_idle));
}

// Null if the image is ready as it is.
absl::StatusOr<std::shared_ptr<ImageManager::Build>> ImageManager::JoinOrStart(
    const audit::Subject& who, bool force) {
  const absl::MutexLock lock(&mutex_);
  if (!force && Describe().state() == v1::Image::READY) return nullptr;
  if (build_) return build_;
  if (stopping_) return absl::UnavailableError("sandyd is stopping");
  RETURN_IF_ERROR(audit_.Append("image_build", who, {{"recipe", recipe_}}).status());
  const auto build = std::make_shared<Build>();
  ASSIGN_OR_RETURN(builder_, StartThread([this, who, build] { RunBuild(who, *build); }));
  build_ = build;
  building_ = true;
  return build_;
}

void ImageManager::RunBuild(const audit::Subject& who, Build& build) {
  const absl::StatusOr<std::string> id = BuildAndPublish([&](const std::string& line) {
    const absl::MutexLock lock(&build.mutex);
    if (build.lines.size() < kMaxLines) build.lines.push_back(line);
  });
  store_.Sweep();
  const audit::Fields outcome = {{"outcome", id.ok() ? "ok" : "failed"},
                                 {"id", id.value_or("")},
                                 {"error", Message(id.status())}};
  LogIfError(audit_.Append("image_create", who, outcome).status(), "image");

  const absl::MutexLock lock(&mutex_);
  build_.reset();
  building_ = false;
  // Set the result last, so that a caller who sees it also sees that the build has ended.
  const absl::MutexLock build_lock(&build.mutex);
  const bool no_boundary = absl::IsUnavailable(id.status());
  const char* failure = Describe().usable() ? "cannot build the image, so runs keep the old one"
                                            : "cannot build the image";
  build.result =
      WithCode(no_boundary ? absl::StatusCode::kUnavailable : absl::StatusCode::kInternal,
               Annotate(id.status(), failure));
}

absl::StatusOr<std::string> ImageManager::BuildAndPublish(const Progress& progress) {
  if (Describe().usable()) progress("runs go on with the old image until this one is built");
  ASSIGN_OR_RETURN(const std::string staging, store_.MakeStaging());
  ASSIGN_OR_RETURN(const image::Manifest manifest,
                   BuildImage(installation_, jailer_, policy_.Get()->proto().network(), staging,
                              progress, stopping_));
  RETURN_IF_ERROR(store_.Publish(staging + "/image", manifest));
  return manifest.id();
}

}  // namespace sandy
