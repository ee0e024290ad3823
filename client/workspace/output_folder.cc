#include "client/workspace/output_folder.h"

#include <sys/stat.h>

#include <mutex>
#include <set>

#include <absl/strings/str_cat.h>

#include "client/workspace/output_copy.h"
#include "lib/base/file.h"

namespace sandy::client {
namespace {

using Warnings = std::vector<std::string>;

// A probe costs sandyd a process, so success is cached for all sessions in the same parent folder.
absl::StatusOr<bool> CanMount(const Daemon& daemon, const Session& session,
                              const v1::OutputFolder& folder) {
  static std::mutex mutex;
  static std::set<std::string> mountable;
  const std::string place = absl::StrCat(daemon.socket_path(), "\n", folder.device(), "\n",
                                         DirName(session.folder.path()));
  if (const std::lock_guard lock(mutex); mountable.contains(place)) return true;

  ASSIGN_OR_RETURN(const v1::ProbeOutputResponse probed, daemon.ProbeOutput(folder));
  if (!probed.obstacle().empty()) return false;
  const std::lock_guard lock(mutex);
  mountable.insert(place);
  return true;
}

// `then` may be null.
absl::StatusOr<Warnings> PullAnd(absl::Status (OutputCopy::*then)(), const Daemon& daemon,
                                 const Session& session) {
  ASSIGN_OR_RETURN(OutputCopy copy, OutputCopy::Open(daemon, session));
  RETURN_IF_ERROR(copy.Pull());
  if (then != nullptr) RETURN_IF_ERROR((copy.*then)());
  return copy.warnings();
}

}  // namespace

absl::StatusOr<Warnings> OfferOutput(const Daemon& daemon, const Session& session,
                                     v1::StartRunRequest& request) {
  request.set_session(session.record.name());
  ASSIGN_OR_RETURN(const UniqueFd output, session.folder.OpenOutput());
  struct stat info = {};
  RETURN_IF_ERROR(Sys(fstat(output.get(), &info), "stat the output folder"));
  v1::OutputFolder folder;
  folder.set_path(session.folder.output_path());
  folder.set_device(info.st_dev);
  folder.set_inode(info.st_ino);
  ASSIGN_OR_RETURN(const bool can_mount, CanMount(daemon, session, folder));
  if (can_mount) {
    *request.mutable_output() = std::move(folder);
    return Warnings();
  }
  request.set_copied_output(true);
  absl::StatusOr<Warnings> pushed = PullAnd(&OutputCopy::Push, daemon, session);
  RETURN_IF_ERROR(Annotate(pushed.status(), "cannot copy " + folder.path() + " to sandyd"));
  return pushed;
}

Warnings CollectOutput(const Daemon& daemon, const Session& session) {
  if (!OutputCopy::IsInUse(session.folder)) return {};
  const absl::StatusOr<Warnings> pulled = PullAnd(nullptr, daemon, session);
  if (pulled.ok()) return *pulled;
  return {absl::StrCat("the output was not copied back: ", pulled.status().message(),
                       ". sandyd keeps it for `sandyctl session collect ", session.record.name(),
                       "`")};
}

absl::StatusOr<Warnings> CollectAndRelease(const Daemon& daemon, const Session& session) {
  if (!OutputCopy::IsInUse(session.folder)) return Warnings();
  return PullAnd(session.record.has_active_run() ? nullptr : &OutputCopy::Release, daemon, session);
}

}  // namespace sandy::client
