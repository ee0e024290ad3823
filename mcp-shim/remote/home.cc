#include "mcp-shim/remote/home.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "client/bundle/export.h"
#include "client/report/publish.h"
#include "client/workspace/sessions.h"
#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/remote_layout.h"
#include "lib/base/text.h"
#include "lib/base/tree.h"

namespace sandy::shim {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxSessionsListed = 500;
constexpr int kMaxReportsListed = 1000;
constexpr int kMaxFilesListed = 2000;
constexpr const char* kSessionsFolder = ".sandy";

int64_t ModifiedMs(const struct stat& info) {
  return absl::ToUnixMillis(absl::TimeFromTimespec(info.st_mtim));
}

// Whether only Sandy writes to this entry of a session's folder.
bool MayHoldReports(absl::string_view name) { return name != "scripts" && name != "output"; }

bool IsReportPath(const std::string& path) {
  const std::vector<absl::string_view> parts = absl::StrSplit(path, '/');
  const bool is_placed =
      (parts.size() > 1 && parts[0] == remote::kReportsFolder) ||
      (parts.size() > 2 && parts[0] == kSessionsFolder && MayHoldReports(parts[2]));
  return is_placed && CheckCopyPath(path).ok() && report::FormatOfFile(path).ok();
}

void AddReportsIn(const std::string& folder, const std::string& session, Work& work) {
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end;
       entry != end && work.reports_size() < kMaxReportsListed; entry.increment(error)) {
    const std::string path = entry->path();
    if (!session.empty() && entry.depth() == 0 && !MayHoldReports(BaseName(path))) {
      entry.disable_recursion_pending();
    }
    struct stat info = {};
    if (!IsReportPath(path) || lstat(path.c_str(), &info) < 0 || !S_ISREG(info.st_mode)) continue;
    Work::Report& found = *work.add_reports();
    found.set_path(path);
    found.set_session(session);
    found.set_bytes(info.st_size);
    found.set_modified_at_ms(ModifiedMs(info));
  }
}

void AddFilesOf(const client::Session& session, Work::Session& listed) {
  const Tree tree = ListTree(session.folder.fd(), UINT64_MAX);
  listed.set_has_more_files(!tree.omission.empty());
  for (const auto& [path, info] : tree.entries) {
    // The others are Sandy's own notes.
    if (!S_ISREG(info.st_mode) || absl::StartsWith(path, ".")) continue;
    if (listed.files_size() == kMaxFilesListed) return listed.set_has_more_files(true);
    Work::File& file = *listed.add_files();
    file.set_path(path);
    file.set_bytes(info.st_size);
    file.set_modified_at_ms(ModifiedMs(info));
  }
}

Work::Session& AddSession(const v1::Session& session, Work& work) {
  AddReportsIn(absl::StrCat(kSessionsFolder, "/", session.name()), session.name(), work);
  Work::Session& listed = *work.add_sessions();
  listed.set_name(session.name());
  listed.set_created_at_ms(session.created_at_ms());
  return listed;
}

// Gives the path relative to the home.
absl::StatusOr<std::string> Locate(const client::Daemon& daemon, const std::string& session,
                                   const std::string& path) {
  std::string found(absl::StripSuffix(absl::StripPrefix(path, "./"), "/"));
  if (absl::StartsWith(path, "/")) {
    found = RelativeToHome(found);
  } else if (session.empty()) {
    return absl::InvalidArgumentError("name the session in which " + Quote(path) + " lies");
  }
  if (!CheckCopyPath(found).ok()) {
    return absl::InvalidArgumentError(
        Quote(path) + R"( is not a path in your files; give one such as "output/pods.json")");
  }
  if (absl::StartsWith(path, "/")) return found;
  ASSIGN_OR_RETURN(const client::Session resumed, client::ResumeSession(daemon, session));
  return absl::StrCat(RelativeToHome(resumed.folder.path()), "/", found);
}

absl::StatusOr<UniqueFd> OpenRegular(const std::string& path) {
  absl::StatusOr<UniqueFd> file = OpenWithoutLinks(AT_FDCWD, path, O_RDONLY | O_NONBLOCK);
  struct stat info = {};
  if (file.ok() && fstat(file->get(), &info) == 0 && S_ISREG(info.st_mode)) return file;
  if (!file.ok() && !absl::IsNotFound(file.status())) return file;
  return absl::NotFoundError("you have no file " + Quote(path));
}

}  // namespace

absl::StatusOr<Work> FindWork(const client::Daemon& daemon, const std::string& session) {
  Work work;
  if (session.empty()) {
    ASSIGN_OR_RETURN(const v1::ListSessionsResponse all, daemon.ListSessions({}));
    for (auto one = all.sessions().rbegin();
         one != all.sessions().rend() && work.sessions_size() < kMaxSessionsListed; ++one) {
      AddSession(*one, work);
    }
    AddReportsIn(remote::kReportsFolder, "", work);
  } else {
    ASSIGN_OR_RETURN(const client::Session resumed, client::ResumeSession(daemon, session));
    AddFilesOf(resumed, AddSession(resumed.record, work));
  }
  std::stable_sort(work.mutable_reports()->pointer_begin(), work.mutable_reports()->pointer_end(),
                   [](auto* a, auto* b) { return a->modified_at_ms() > b->modified_at_ms(); });
  return work;
}

absl::StatusOr<UniqueFd> OpenInHome(const client::Daemon& daemon, const std::string& session,
                                    const std::string& path) {
  ASSIGN_OR_RETURN(const std::string found, Locate(daemon, session, path));
  return OpenRegular(found);
}

absl::Status RemoveFromHome(const client::Daemon& daemon, const std::string& session,
                            const std::string& path) {
  ASSIGN_OR_RETURN(const std::string found, Locate(daemon, session, path));
  if (found == kSessionsFolder || DirName(found) == kSessionsFolder) {
    return absl::InvalidArgumentError("to delete a session, name it and give no path");
  }
  if (unlink(found.c_str()) == 0) return absl::OkStatus();
  if (errno != EISDIR) return ErrnoError("delete " + Quote(path));
  ASSIGN_OR_RETURN(const UniqueFd folder, OpenWithoutLinks(AT_FDCWD, found, O_PATH | O_DIRECTORY));
  RETURN_IF_ERROR(EmptyFolder(folder.get()));
  return Sys(rmdir(found.c_str()), "delete the folder");
}

absl::StatusOr<UniqueFd> OpenReport(const std::string& path) {
  if (!IsReportPath(path)) return absl::NotFoundError("you have no report " + Quote(path));
  return OpenRegular(path);
}

absl::StatusOr<UniqueFd> ExportBundle(const client::Daemon& daemon, const std::string& path) {
  RETURN_IF_ERROR(OpenReport(path).status());
  const std::string name = absl::StrCat("bundle-", RandomHex(8), ".zip");
  const absl::Cleanup remove_name = [&name] { unlink(name.c_str()); };
  RETURN_IF_ERROR(bundle::Export(daemon, {.report_path = path, .path = name}).status());
  return OpenRegular(name);
}

std::string RelativeToHome(absl::string_view path) {
  return std::string(absl::StripPrefix(path, absl::StrCat("/", remote::kHome, "/")));
}

absl::StatusOr<std::string> ReadPiece(int file, uint64_t offset, size_t most) {
  std::string piece(most, '\0');
  const ssize_t count = pread(file, piece.data(), most, static_cast<off_t>(offset));
  RETURN_IF_ERROR(Sys(count, "read the file"));
  piece.resize(count);
  return piece;
}

}  // namespace sandy::shim
