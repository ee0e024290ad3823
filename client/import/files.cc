#include "client/import/files.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include "client/config/document.h"
#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::importer {
namespace {

constexpr int kLockSeconds = 10;

absl::StatusOr<std::string> RealPath(const std::string& path) {
  std::error_code error;
  std::string real = std::filesystem::canonical(path, error);
  if (error) return ErrnoError("resolve the path", error.value());
  return real;
}

// One file's new and old contents, in temporary files beside it. The destructor removes any that
// were not renamed.
class Replacement {
 public:
  Replacement() = default;
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() {
    for (const std::string& draft : {next_, previous_}) {
      if (!draft.empty()) unlink(draft.c_str());
    }
    // Fails harmlessly if the file was committed.
    if (made_folder_) rmdir(DirName(target_).c_str());
  }

  absl::Status Prepare(const FileChange& change) {
    target_ = change.path;
    RETURN_IF_ERROR(change.before ? PrepareToEdit(*change.before) : PrepareToCreate());
    return Write(change.text, next_);
  }

  absl::Status Commit() const { return Sys(rename(next_.c_str(), target_.c_str()), "rename"); }

  absl::Status Undo() {
    if (previous_.empty()) return Sys(unlink(target_.c_str()), "remove " + target_);
    // If this fails, the old contents must stay for the user to find.
    const std::string saved = std::exchange(previous_, "");
    const std::string operation = absl::StrCat("rename ", saved, " back to ", target_);
    return Sys(rename(saved.c_str(), target_.c_str()), operation);
  }

 private:
  absl::Status PrepareToEdit(const std::string& before) {
    ASSIGN_OR_RETURN(target_, RealPath(target_));
    // Opened for writing, as a rename would go through even if the user made the file read-only.
    ASSIGN_OR_RETURN(const UniqueFd file, Open(target_, O_RDWR));
    RETURN_IF_ERROR(Sys(fstat(file.get(), &like_.emplace()), "stat"));
    ASSIGN_OR_RETURN(const std::string now, ReadAll(file.get(), config::kMaxDocumentBytes));
    if (now != before) return absl::AbortedError("it was edited during the import; import again");
    return Write(before, previous_);
  }

  absl::Status PrepareToCreate() {
    made_folder_ = mkdir(DirName(target_).c_str(), 0777) == 0;
    if (!made_folder_ && errno != EEXIST) return ErrnoError("make its folder");
    const absl::StatusOr<UniqueFd> old = Open(target_, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (absl::IsNotFound(old.status())) return absl::OkStatus();
    RETURN_IF_ERROR(old.status());
    ASSIGN_OR_RETURN(const std::string text, ReadAll(old->get(), config::kMaxDocumentBytes));
    return Write(text, previous_);
  }

  absl::Status Write(const std::string& text, std::string& draft) const {
    const std::string path = absl::StrCat(DirName(target_), "/.sandy-", RandomHex(8), ".tmp");
    ASSIGN_OR_RETURN(const UniqueFd file, Open(path, O_WRONLY | O_CREAT | O_EXCL, 0600));
    draft = path;
    RETURN_IF_ERROR(WriteAll(file.get(), text));
    if (like_) {
      RETURN_IF_ERROR(Sys(fchown(file.get(), like_->st_uid, like_->st_gid), "keep its owner"));
      RETURN_IF_ERROR(Sys(fchmod(file.get(), like_->st_mode & ALLPERMS), "keep its mode"));
    }
    return Sys(fsync(file.get()), "sync");
  }

  std::string target_;
  std::string next_;
  std::string previous_;  // Empty if there was no file.
  std::optional<struct stat> like_;
  bool made_folder_ = false;
};

absl::Status Failure(const std::string& path, const absl::Status& cause,
                     const absl::Status& undone = absl::OkStatus()) {
  return absl::AbortedError(Printable(
      absl::StrCat("cannot write ", path, ": ", cause.message(), ". ",
                   undone.ok() ? "No file was changed" : "Nor could it " + Message(undone))));
}

}  // namespace

absl::Status ChangeFiles(const std::vector<FileChange>& changes) {
  // Block signals, so that Ctrl-C waits until the files are complete and the temporary ones gone.
  sigset_t all;
  sigset_t usual;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &usual);
  const absl::Cleanup unblock = [&usual] { pthread_sigmask(SIG_SETMASK, &usual, nullptr); };

  std::vector<Replacement> replacements(changes.size());
  for (size_t i = 0; i < changes.size(); ++i) {
    const absl::Status prepared = replacements[i].Prepare(changes[i]);
    if (!prepared.ok()) return Failure(changes[i].path, prepared);
  }
  for (size_t i = 0; i < changes.size(); ++i) {
    const absl::Status committed = replacements[i].Commit();
    if (committed.ok()) continue;
    absl::Status undone;
    for (size_t done = i; done > 0; --done) undone.Update(replacements[done - 1].Undo());
    return Failure(changes[i].path, committed, undone);
  }
  return absl::OkStatus();
}

absl::StatusOr<UniqueFd> LockFolderOf(const std::string& path) {
  const std::string real = RealPath(path).value_or(path);
  ASSIGN_OR_RETURN(UniqueFd folder, Open(DirName(real), O_RDONLY | O_DIRECTORY));
  const absl::Time deadline = After(absl::Seconds(kLockSeconds));
  // Where a file system cannot lock a folder, FileChange::before still catches another's edit.
  while (flock(folder.get(), LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
    if (absl::Now() > deadline) {
      return absl::AbortedError(absl::StrCat("another import has been using ", Printable(real),
                                             " for ", kLockSeconds,
                                             " s; let it finish, and import again"));
    }
    absl::SleepFor(absl::Milliseconds(20));
  }
  return folder;
}

}  // namespace sandy::importer
