#include "client/workspace/snapshot.h"

#include <sys/stat.h>

#include <set>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "client/workspace/imports.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy::client {
namespace {

constexpr size_t kMaxSnapshotWarnings = 10;
// Bounds the walk, as folders and entries left out do not count as files.
constexpr size_t kMaxEntries = 10 * kMaxSnapshotFiles;

absl::Status TooLarge() {
  return absl::OutOfRangeError(
      absl::StrCat("it is larger than the limit of ", kMaxScriptBytes, " bytes for one file"));
}

absl::Status TooMuch(size_t limit, absl::string_view unit) {
  return absl::OutOfRangeError(absl::StrCat("the scripts folder is past the limit of ", limit, " ",
                                            unit, "; remove some files, or use a new session"));
}

absl::StatusOr<std::string> ReadBounded(int fd) {
  absl::StatusOr<std::string> content = ReadAll(fd, kMaxScriptBytes);
  if (absl::IsOutOfRange(content.status())) return TooLarge();
  return content;
}

absl::StatusOr<std::string> ReadRegularFile(int folder, const std::string& path) {
  // O_NONBLOCK, or opening a FIFO would wait for a writer.
  ASSIGN_OR_RETURN(const UniqueFd fd,
                   OpenWithoutLinks(folder, path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
  struct stat info = {};
  RETURN_IF_ERROR(Sys(fstat(fd.get(), &info), "stat"));
  if (!S_ISREG(info.st_mode)) return absl::InvalidArgumentError("it is not a regular file");
  if (static_cast<size_t>(info.st_size) > kMaxScriptBytes) return TooLarge();
  return ReadBounded(fd.get());
}

absl::Status CannotRun(absl::string_view script, const absl::Status& cause) {
  return Annotate(
      absl::IsInternal(cause) ? WithCode(absl::StatusCode::kInvalidArgument, cause) : cause,
      "cannot run " + Quote(script));
}

// Adds a file other than the script, or notes why not. Fails only if the snapshot is full.
absl::Status AddOrLeaveOut(int folder, const std::string& path, Snapshot& snapshot) {
  const absl::StatusOr<ScriptPath> parsed = ScriptPath::Parse(path);
  absl::StatusOr<std::string> content =
      parsed.ok() ? ReadRegularFile(folder, path) : parsed.status();
  if (content.ok()) return snapshot.Add(*parsed, *std::move(content));
  if (!absl::IsNotFound(content.status())) snapshot.LeaveOut(path, content.status().message());
  return absl::OkStatus();
}

bool IsFolder(int parent, const std::string& path) {
  struct stat info = {};
  return fstatat(parent, path.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(info.st_mode);
}

absl::StatusOr<std::vector<std::string>> ListSubfolder(int scripts, const std::string& path) {
  if (path.empty()) return ListDirectory(scripts);
  RETURN_IF_ERROR(ScriptPath::Parse(path).status());
  if (BaseName(path) == "node_modules") {
    return absl::InvalidArgumentError("packages come from the image alone");
  }
  if (BaseName(path) == "__pycache__") return std::vector<std::string>();
  if (BaseName(path) == ".git") return absl::InvalidArgumentError("it is a repository's history");
  ASSIGN_OR_RETURN(const UniqueFd fd, OpenWithoutLinks(scripts, path, O_PATH | O_DIRECTORY));
  return ListDirectory(fd.get());
}

absl::Status AddOtherFiles(int scripts, Snapshot& snapshot) {
  std::vector<std::string> pending = {""};
  size_t entries = 0;
  while (!pending.empty()) {
    const std::string folder = std::move(pending.back());
    pending.pop_back();
    const absl::StatusOr<std::vector<std::string>> names = ListSubfolder(scripts, folder);
    if (!names.ok()) {
      snapshot.LeaveOut(folder + "/", names.status().message());
      continue;
    }
    entries += names->size();
    if (entries > kMaxEntries) return TooMuch(kMaxEntries, "files and folders");
    for (const std::string& name : *names) {
      const std::string path = folder.empty() ? name : absl::StrCat(folder, "/", name);
      if (path == snapshot.script) continue;
      if (IsFolder(scripts, path)) {
        pending.push_back(path);
      } else {
        RETURN_IF_ERROR(AddOrLeaveOut(scripts, path, snapshot));
      }
    }
  }
  return absl::OkStatus();
}

absl::Status AddImports(int folder, Snapshot& snapshot) {
  std::vector<std::string> pending = {snapshot.script};
  std::set<std::string> seen = {snapshot.script};
  while (!pending.empty()) {
    const auto importer = snapshot.files.find(pending.back());
    pending.pop_back();
    if (importer == snapshot.files.end()) continue;
    for (const std::string& path : PossibleImports(importer->first, importer->second)) {
      if (!seen.insert(path).second) continue;
      if (absl::StartsWith(path, "../")) {
        snapshot.LeaveOut(path, "only imports in or below the script's folder are copied");
        continue;
      }
      RETURN_IF_ERROR(AddOrLeaveOut(folder, path, snapshot));
      pending.push_back(path);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Snapshot::Add(const ScriptPath& path, std::string content) {
  if (content.size() > kMaxScriptBytes) return CannotRun(path.str(), TooLarge());
  if (files.size() == kMaxSnapshotFiles) return TooMuch(kMaxSnapshotFiles, "files");
  if (bytes + content.size() > kMaxSnapshotBytes) return TooMuch(kMaxSnapshotBytes, "bytes");
  bytes += content.size();
  files.emplace(path.str(), std::move(content));
  return absl::OkStatus();
}

void Snapshot::LeaveOut(absl::string_view path, absl::string_view reason) {
  if (warnings.size() < kMaxSnapshotWarnings) {
    warnings.push_back(absl::StrCat(Quote(path), " is left out of the run: ", Printable(reason)));
  } else if (warnings.size() == kMaxSnapshotWarnings) {
    warnings.emplace_back("more files are left out of the run");
  }
}

absl::StatusOr<Snapshot> SnapshotFolder(int scripts, const ScriptPath& script,
                                        const std::optional<std::string>& content) {
  absl::StatusOr<std::string> source = content ? *content : ReadRegularFile(scripts, script.str());
  if (absl::IsNotFound(source.status())) {
    return absl::NotFoundError(
        absl::StrCat("script ", Quote(script.str()),
                     " not found in the session's scripts folder; write it first"));
  }
  if (!source.ok()) return CannotRun(script.str(), source.status());
  Snapshot snapshot = {.script = script.str()};
  RETURN_IF_ERROR(snapshot.Add(script, *std::move(source)));
  RETURN_IF_ERROR(AddOtherFiles(scripts, snapshot));
  return snapshot;
}

absl::StatusOr<Snapshot> SnapshotFile(const std::string& path) {
  // The user named this file, so it may lie behind links. What it imports may not.
  const absl::StatusOr<UniqueFd> file = Open(path, O_RDONLY | O_NOCTTY);
  absl::StatusOr<std::string> source = file.ok() ? ReadBounded(file->get()) : file.status();
  if (!source.ok()) return CannotRun(path, source.status());
  ASSIGN_OR_RETURN(const ScriptPath script, ScriptPath::Parse(BaseName(path)));
  Snapshot snapshot = {.script = script.str()};
  RETURN_IF_ERROR(snapshot.Add(script, *std::move(source)));

  const std::string parent = DirName(path);
  ASSIGN_OR_RETURN(const UniqueFd folder,
                   Open(parent.empty() ? "." : parent, O_PATH | O_DIRECTORY));
  RETURN_IF_ERROR(AddImports(folder.get(), snapshot));
  return snapshot;
}

}  // namespace sandy::client
