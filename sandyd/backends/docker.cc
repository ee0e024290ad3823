#include "sandyd/backends/docker.h"

#include <filesystem>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <absl/synchronization/mutex.h>

#include "lib/base/crypto.h"
#include "lib/base/limits.h"
#include "lib/base/local_socket.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "sandy/internal/docker.pb.h"
#include "sandyd/backends/jailed_sandbox.h"
#include "sandyd/backends/sandbox_plan.h"

namespace sandy {
namespace {

std::string ShortHash(absl::string_view text) { return Sha256Hex(text).substr(0, 16); }

// Hashes the resolved path, because several state folders can link to one images folder.
std::string ImagesOwner(const std::string& state_folder) {
  std::error_code error;
  return ShortHash(std::filesystem::weakly_canonical(state_folder + "/images", error).string());
}

class DockerBackend final : public Backend {
 public:
  DockerBackend(const Installation& installation, Jailer& jailer,
                const v1::DockerSettings& settings, const std::string& state_folder)
      : installation_(installation),
        jailer_(jailer),
        host_(settings.host().empty() ? "unix:///var/run/docker.sock" : settings.host()),
        engine_(absl::StripPrefix(host_, "unix://")),
        containers_owner_(ShortHash(state_folder)),
        images_owner_(ImagesOwner(state_folder)),
        entry_hash_(Sha256Hex(ReadFile(installation.entry, 64 * kMiB).value_or(""))) {}

  absl::StatusOr<std::string> Describe() override {
    RETURN_IF_ERROR(jailer_.Describe().status());
    if (!absl::StartsWith(host_, "unix:///")) {
      return absl::UnavailableError("the policy's docker.host, " + Quote(host_) +
                                    ", is no socket on this host; use \"unix:///PATH\"");
    }
    if (const absl::Status connected = ConnectLocal(engine_).status(); !connected.ok()) {
      return Unusable(absl::StrCat(engine_, ": ", connected.message(),
                                   "; start it, or set the policy's docker.host"));
    }
    // Clean up once, before this daemon has a container, so that every container with its label is
    // a leftover.
    const absl::MutexLock lock(&adopt_mutex_);
    if (description_.empty()) {
      docker::DockerTask task;
      task.set_adopt(true);
      const absl::StatusOr<std::string> adopted = Do(task, containers_owner_);
      if (!adopted.ok()) return Unusable(adopted.status().message());
      description_ = *adopted;
    }
    return description_;
  }

  // The engine is asked each time, as anyone may prune its images.
  absl::Status Provision(const Image& image) override {
    RETURN_IF_ERROR(Describe().status());
    docker::DockerTask task;
    task.mutable_import()->set_name(NameOf(image));
    task.mutable_import()->set_root(image.Root());
    task.mutable_import()->set_entry(installation_.entry);
    const auto run_import = [&] {
      return Annotate(Do(task, images_owner_).status(), "cannot import the image into Docker");
    };
    // Hold the lock for the first import, so that it happens once. Later calls run in parallel.
    absl::ReleasableMutexLock lock(&import_mutex_);
    if (imported_ == NameOf(image)) {
      lock.Release();
      return run_import();
    }
    RETURN_IF_ERROR(run_import());
    imported_ = NameOf(image);
    return absl::OkStatus();
  }

  absl::Status Sweep(const Image* kept) override {
    docker::DockerTask task;
    task.set_keep(kept != nullptr ? NameOf(*kept) : "");
    const absl::MutexLock lock(&import_mutex_);
    return Do(task, images_owner_).status();
  }

 private:
  absl::StatusOr<std::unique_ptr<Sandbox>> Build(const SandboxSpec& spec) override {
    ASSIGN_OR_RETURN(const UidPool::Lease uid, jailer_.AcquireUid());
    ASSIGN_OR_RETURN(JailPlan plan, PlanSandbox(installation_, spec, *uid, ImagePlace::kInRoot));
    jail::Container& container = *plan.spec().mutable_container();
    container.set_engine(engine_);
    container.set_image(NameOf(*spec.image));
    container.set_owner(containers_owner_);
    *container.mutable_limits() = ToMessage(spec.limits);
    ASSIGN_OR_RETURN(const guest::Launch launch, LaunchOf(spec));
    const auto start = [&](JailPlan whole) -> absl::StatusOr<std::unique_ptr<Jail>> {
      ASSIGN_OR_RETURN(Placement cgroup,
                       jailer_.CreateCgroup(*uid, whole, spec.limits, spec.quota_owner));
      auto jail = StartJail(installation_.docker, uid, std::move(cgroup), std::move(whole));
      RETURN_IF_ERROR(Annotate(jail.status(), "cannot build a Docker sandbox"));
      return jail;
    };
    return LaunchSandbox(spec, std::move(plan), start, launch);
  }

  std::string NameOf(const Image& image) const {
    return absl::StrCat("sandy-", images_owner_, ":", ShortHash(image.manifest.id() + entry_hash_));
  }

  // Runs `task` in sandy-docker. Each of its engine calls has a deadline already, so the one here
  // only catches a helper that hangs anyway.
  absl::StatusOr<std::string> Do(docker::DockerTask& task, const std::string& owner) const {
    task.set_engine(engine_);
    task.set_owner(owner);
    ASSIGN_OR_RETURN(const Helper helper, Helper::Spawn({installation_.docker, "task"}));
    const absl::Time deadline = After(absl::Hours(1));
    RETURN_IF_ERROR(helper.channel.Send(task, deadline));
    docker::Outcome outcome;
    RETURN_IF_ERROR(helper.channel.Receive(outcome, deadline));
    if (!outcome.failure().empty()) return absl::UnavailableError(Printable(outcome.failure()));
    return Printable(outcome.description());
  }

  static absl::Status Unusable(absl::string_view why) {
    return absl::UnavailableError(absl::StrCat("Docker cannot be used: ", why));
  }

  const Installation& installation_;
  Jailer& jailer_;
  const std::string host_;
  const std::string engine_;
  const std::string containers_owner_;
  const std::string images_owner_;
  const std::string entry_hash_;

  absl::Mutex adopt_mutex_;
  std::string description_ ABSL_GUARDED_BY(adopt_mutex_);
  absl::Mutex import_mutex_;
  std::string imported_ ABSL_GUARDED_BY(import_mutex_);
};

}  // namespace

std::unique_ptr<Backend> MakeDockerBackend(const Installation& installation, Jailer& jailer,
                                           const v1::DockerSettings& settings,
                                           const std::string& state_folder) {
  return std::make_unique<DockerBackend>(installation, jailer, settings, state_folder);
}

}  // namespace sandy
