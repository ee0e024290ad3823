#include "client/workspace/session_folder.h"

#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/base/tree.h"

namespace sandy::client {
namespace {

// An investigation's results are private to its owner.
constexpr mode_t kFolderMode = 0700;
constexpr mode_t kFileMode = 0600;

absl::StatusOr<struct stat> Stat(int fd) {
  struct stat info = {};
  RETURN_IF_ERROR(Sys(fstat(fd, &info), "stat"));
  return info;
}

// PERMISSION_DENIED if the folder is another user's. Callers in this file convert that code, so it
// never escapes.
absl::StatusOr<UniqueFd> OpenOwnFolder(int parent, const std::string& path) {
  ASSIGN_OR_RETURN(UniqueFd fd, OpenWithoutLinks(parent, path, O_PATH));
  ASSIGN_OR_RETURN(const struct stat info, Stat(fd.get()));
  if (!S_ISDIR(info.st_mode)) {
    return absl::InvalidArgumentError(path + " is not a folder; move it out of the way");
  }
  if (info.st_uid != geteuid()) {
    return absl::PermissionDeniedError(
        absl::StrCat(path, " belongs to uid ", info.st_uid, " and not to you"));
  }
  return fd;
}

absl::Status AsBadRequest(const absl::Status& status) {
  return absl::IsPermissionDenied(status) ? WithCode(absl::StatusCode::kInvalidArgument, status)
                                          : status;
}

absl::Status MakeFolder(int parent, const std::string& path) {
  const std::string operation = "make the folder " + path;
  const bool made = mkdirat(parent, path.c_str(), kFolderMode) == 0 || errno == EEXIST;
  return made ? absl::OkStatus() : ErrnoError(operation);
}

// The two places where sessions started from the working directory can be. Neither has a symlink
// above it, as sandyd requires of an output folder.
struct Places {
  std::string local;
  std::string fallback;
};

absl::StatusOr<Places> FindPlaces() {
  std::error_code error;
  const std::string cwd = std::filesystem::current_path(error);
  if (error) {
    return absl::InvalidArgumentError("cannot use the working directory: " + error.message());
  }
  const char* variable = std::getenv("TMPDIR");
  std::string tmp = std::filesystem::canonical(variable != nullptr ? variable : "/tmp", error);
  if (error) tmp = "/tmp";
  Places places = {absl::StrCat(absl::StripSuffix(cwd, "/"), "/.sandy"),
                   absl::StrCat(tmp, "/sandy-", geteuid(), "/", Sha256Hex(cwd).substr(0, 16))};
  // Paths travel as protobuf strings and JSON.
  if (ToValidUtf8(places.local) != places.local) places.local = places.fallback;
  return places;
}

// Anyone can make a folder of any name in the temporary directory, so its name proves nothing.
absl::StatusOr<UniqueFd> OpenPrivateFolder(const std::string& path) {
  ASSIGN_OR_RETURN(UniqueFd fd, OpenOwnFolder(AT_FDCWD, path));
  ASSIGN_OR_RETURN(const struct stat info, Stat(fd.get()));
  if ((info.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    return absl::InvalidArgumentError(path + " is open to other users; `chmod 700` it");
  }
  return fd;
}

absl::Status MakeFallback(const std::string& path) {
  RETURN_IF_ERROR(MakeFolder(AT_FDCWD, DirName(path)));
  ASSIGN_OR_RETURN(const UniqueFd parent, OpenPrivateFolder(DirName(path)));
  return MakeFolder(parent.get(), BaseName(path));
}

// Leaves an existing file alone, since the user may have edited it.
absl::Status WriteGitignore(int folder) {
  const int fd = openat(folder, ".gitignore", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kFileMode);
  if (fd < 0 && errno == EEXIST) return absl::OkStatus();
  ASSIGN_OR_RETURN(const UniqueFd file, OwnFd(fd, "create .sandy/.gitignore"));
  return WriteAll(file.get(), "*\n");
}

}  // namespace

absl::StatusOr<std::string> MakeSessionsFolder() {
  ASSIGN_OR_RETURN(const Places places, FindPlaces());
  if (places.local != places.fallback && MakeFolder(AT_FDCWD, places.local).ok()) {
    const absl::StatusOr<UniqueFd> local = OpenOwnFolder(AT_FDCWD, places.local);
    if (absl::IsInvalidArgument(local.status())) return local.status();
    if (local.ok() && faccessat(local->get(), ".", W_OK | X_OK, AT_EACCESS) == 0) {
      RETURN_IF_ERROR(WriteGitignore(local->get()));
      return places.local;
    }
  }
  RETURN_IF_ERROR(Annotate(AsBadRequest(MakeFallback(places.fallback)),
                           "sessions cannot go in the working directory, nor in the temporary one "
                           "(change directory, or set TMPDIR)"));
  return places.fallback;
}

absl::StatusOr<std::string> FindSessionsFolder(const SessionName& name) {
  ASSIGN_OR_RETURN(const Places places, FindPlaces());
  if (places.local != places.fallback) {
    absl::Status found = OpenOwnFolder(AT_FDCWD, places.local).status();
    if (found.ok()) found = OpenOwnFolder(AT_FDCWD, places.local + "/" + name.str()).status();
    if (found.ok()) return places.local;
    if (absl::IsInvalidArgument(found)) return found;
  }
  if (OpenPrivateFolder(DirName(places.fallback)).ok() &&
      OpenOwnFolder(AT_FDCWD, places.fallback + "/" + name.str()).ok()) {
    return places.fallback;
  }
  return absl::NotFoundError("no folder for the session " + name.str());
}

absl::StatusOr<SessionFolder> SessionFolder::Open(const std::string& path) {
  absl::StatusOr<UniqueFd> fd = OpenOwnFolder(AT_FDCWD, path);
  if (!fd.ok()) return AsBadRequest(fd.status());
  return SessionFolder(path, *std::move(fd));
}

absl::StatusOr<SessionFolder> SessionFolder::Create(const std::string& path) {
  ASSIGN_OR_RETURN(const UniqueFd parent,
                   OpenWithoutLinks(AT_FDCWD, DirName(path), O_PATH | O_DIRECTORY));
  const std::string name = BaseName(path);
  if (mkdirat(parent.get(), name.c_str(), kFolderMode) < 0) {
    const int error = errno;
    if (error == EEXIST) return absl::AlreadyExistsError(path + " exists already");
    return ErrnoError("make the folder " + path, error);
  }
  return Open(path);
}

absl::StatusOr<UniqueFd> SessionFolder::OpenPart(const std::string& name) const {
  RETURN_IF_ERROR(Annotate(MakeFolder(fd_.get(), name), path_));
  absl::StatusOr<UniqueFd> fd = OpenOwnFolder(fd_.get(), name);
  if (!fd.ok()) return Annotate(AsBadRequest(fd.status()), path_);
  return fd;
}

// The draft lies outside scripts/, where no other run's snapshot can see it.
absl::Status SessionFolder::Replace(int folder, const std::string& name,
                                    absl::string_view content) const {
  const std::string draft = ".draft-" + RandomHex(8);
  ASSIGN_OR_RETURN(const UniqueFd file,
                   OpenAt(fd_.get(), draft, O_WRONLY | O_CREAT | O_EXCL, kFileMode));
  absl::Status status = WriteAll(file.get(), content);
  if (status.ok()) status = Sys(renameat(fd_.get(), draft.c_str(), folder, name.c_str()), "rename");
  if (!status.ok()) unlinkat(fd_.get(), draft.c_str(), 0);
  return status;
}

absl::Status SessionFolder::WriteScript(const ScriptPath& script, absl::string_view content) const {
  const std::string context = absl::StrCat("cannot write ", scripts_path(), "/", script.str());
  ASSIGN_OR_RETURN(const UniqueFd scripts, OpenScripts());
  const absl::StatusOr<UniqueFd> folder =
      MakeDirectories(scripts.get(), DirName(script.str()), kFolderMode);
  if (!folder.ok()) {
    return Annotate(WithCode(absl::StatusCode::kInvalidArgument, folder.status()), context);
  }
  const std::string name = BaseName(script.str());
  struct stat old = {};
  if (fstatat(folder->get(), name.c_str(), &old, AT_SYMLINK_NOFOLLOW) == 0 &&
      !S_ISREG(old.st_mode)) {
    return absl::InvalidArgumentError(
        context + ": a symlink, folder or special file is there; remove it, or use another name");
  }
  return Annotate(Replace(folder->get(), name, content), context);
}

absl::StatusOr<std::string> SessionFolder::WriteLog(const std::string& run_id,
                                                    absl::string_view text) const {
  const std::string name = BaseName(run_id) + ".log";
  ASSIGN_OR_RETURN(const UniqueFd logs, OpenPart("logs"));
  RETURN_IF_ERROR(Replace(logs.get(), name, text));
  return absl::StrCat(path_, "/logs/", name);
}

absl::Status SessionFolder::Remove() const {
  RETURN_IF_ERROR(Annotate(EmptyFolder(fd_.get()), path_));
  const std::string name = BaseName(path_);
  ASSIGN_OR_RETURN(const UniqueFd parent, OpenAt(fd_.get(), "..", O_PATH | O_DIRECTORY));
  return Annotate(Sys(unlinkat(parent.get(), name.c_str(), AT_REMOVEDIR), "remove"), path_);
}

}  // namespace sandy::client
