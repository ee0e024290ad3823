#include "client/report/publish.h"

#include <sys/stat.h>

#include <cstdio>
#include <filesystem>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::report {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxFileNameBytes = 240;  // Leaves room for a number.
constexpr int kMaxNumber = 100'000;

absl::StatusOr<fs::path> Absolute(const std::string& path) {
  std::error_code error;
  fs::path absolute = fs::absolute(path.empty() ? "." : path, error);
  if (error) {
    return absl::InvalidArgumentError("cannot use the working directory: " + error.message());
  }
  // ".." stays, as only the file system knows where it leads after a symlink.
  fs::path tidy;
  for (const fs::path& part : absolute) {
    if (part != "." && !part.empty()) tidy /= part;
  }
  return tidy;
}

absl::StatusOr<UniqueFd> OpenFolder(const Destination& destination) {
  std::error_code error;
  fs::create_directories(destination.folder(), error);
  if (error) return ErrnoError("make the folder " + destination.folder(), error.value());
  ASSIGN_OR_RETURN(const UniqueFd top, Open(destination.folder(), O_PATH | O_DIRECTORY));
  return MakeDirectories(top.get(), DirName(destination.name()), 0777);
}

// "a.md", then "a-2.md" and so on.
std::string Numbered(const fs::path& name, int number) {
  if (number == 1) return name;
  return absl::StrCat(name.stem().string(), "-", number, name.extension().string());
}

// False if something has the name, even a symlink that leads nowhere.
absl::StatusOr<bool> MoveUnlessTaken(int folder, const std::string& from, const std::string& to) {
  int result = renameat2(folder, from.c_str(), folder, to.c_str(), RENAME_NOREPLACE);
  // NFS lacks that flag.
  if (result < 0 && errno == EINVAL) result = linkat(folder, from.c_str(), folder, to.c_str(), 0);
  if (result < 0 && errno == EEXIST) return false;
  RETURN_IF_ERROR(Sys(result, "rename"));
  return true;
}

absl::Status Record(const client::Daemon& daemon, const Report& report, const Published& file) {
  v1::RecordReportRequest request;
  request.set_session(report.session());
  request.set_contents_version(report.version());
  request.set_id(file.id);
  request.set_kind(report.facts().gather ? "gather" : "session");
  request.set_format(NameOf(file.format));
  request.set_path(ToValidUtf8(file.path));
  request.set_sha256(Sha256Hex(file.content));
  request.set_through(report.facts().through);
  for (const Finding& finding : report.facts().findings) {
    v1::ReportClaim& claim = *request.add_claims();
    claim.set_seq(finding.record.seq());
    claim.set_sha256(finding.sha256);
  }
  return Annotate(daemon.RecordReport(request).status(), "record it in the audit log");
}

absl::Status WriteAndRecord(const client::Daemon& daemon, const Report& report,
                            const Destination& destination, Published& file) {
  ASSIGN_OR_RETURN(file.content, report.Render(file.format, file.id, FormatTimestamp(absl::Now())));
  if (file.content.size() > kMaxReportBytes) {
    return absl::OutOfRangeError(absl::StrCat("it would be larger than ", kMaxReportBytes / kMiB,
                                              " MiB; ask for less at a time"));
  }
  ASSIGN_OR_RETURN(const UniqueFd folder, OpenFolder(destination));
  const std::string draft = ".report-" + RandomHex(8);
  ASSIGN_OR_RETURN(const UniqueFd fd, OwnFd(openat(folder.get(), draft.c_str(),
                                                   O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666),
                                            "create a file in its folder"));
  const absl::Cleanup remove_draft = [&] { unlinkat(folder.get(), draft.c_str(), 0); };
  RETURN_IF_ERROR(WriteAll(fd.get(), file.content));
  RETURN_IF_ERROR(Sys(fdatasync(fd.get()), "sync"));

  const fs::path wanted = file.path;
  for (int number = 1; number <= kMaxNumber; ++number) {
    const std::string name = Numbered(wanted.filename(), number);
    if (struct stat old = {}; fstatat(folder.get(), name.c_str(), &old, AT_SYMLINK_NOFOLLOW) == 0) {
      continue;
    }
    file.path = wanted.parent_path() / name;
    RETURN_IF_ERROR(Record(daemon, report, file));
    ASSIGN_OR_RETURN(const bool moved, MoveUnlessTaken(folder.get(), draft, name));
    if (!moved) continue;
    if (number > 1) {
      file.notice =
          absl::StrCat(wanted.filename().string(), " exists and was kept; this report is ", name);
    }
    return absl::OkStatus();
  }
  return absl::AlreadyExistsError("that name is taken, and so is each numbered one; use another");
}

}  // namespace

absl::StatusOr<Format> FormatNamed(absl::string_view name) {
  if (name == "markdown" || name == "md") return Format::kMarkdown;
  if (name == "html") return Format::kHtml;
  return absl::InvalidArgumentError(
      absl::StrCat("there is no report format ", Quote(name), "; use markdown or html"));
}

absl::StatusOr<Format> FormatOfFile(absl::string_view path) {
  const std::string extension =
      absl::AsciiStrToLower(fs::path(BaseName(path)).extension().string());
  if (extension == ".md" || extension == ".markdown") return Format::kMarkdown;
  if (extension == ".html" || extension == ".htm") return Format::kHtml;
  return absl::InvalidArgumentError(absl::StrCat(
      "the report file ", Quote(path), " must have the extension .md, .markdown, .html or .htm"));
}

const char* NameOf(Format format) { return format == Format::kHtml ? "html" : "markdown"; }
const char* ExtensionOf(Format format) { return format == Format::kHtml ? ".html" : ".md"; }

absl::StatusOr<Destination> Destination::Inside(const std::string& folder,
                                                const std::string& name) {
  const auto invalid = [&name](const auto&... why) {
    return absl::InvalidArgumentError(absl::StrCat("the report file ", Quote(name), why...));
  };
  if (Printable(name) != name) return invalid(" must be UTF-8 text with no control character");
  ASSIGN_OR_RETURN(const Format format, FormatOfFile(name));
  if (BaseName(name).size() > kMaxFileNameBytes) {
    return invalid(" has a name of more than ", kMaxFileNameBytes, " bytes");
  }
  ASSIGN_OR_RETURN(const fs::path top, Absolute(folder));
  const fs::path plain_top = top.lexically_normal();
  const std::string inside = (plain_top / name).lexically_normal().lexically_relative(plain_top);
  if (inside == "." || inside == ".." || absl::StartsWith(inside, "../")) {
    return invalid(" must stay inside the folder ", Printable(top.string()),
                   "; give a plain name, such as findings.md");
  }
  return Destination(top, inside, format);
}

absl::StatusOr<Destination> Destination::At(const std::string& path) {
  RETURN_IF_ERROR(FormatOfFile(path).status());
  return Inside(DirName(path), BaseName(path));
}

absl::StatusOr<Published> Publish(const client::Daemon& daemon, const Report& report,
                                  const Destination& destination) {
  Published file = {.id = RandomUuid(),
                    .path = fs::path(destination.folder()) / destination.name(),
                    .format = destination.format()};
  const std::string context = "cannot write " + Printable(file.path);
  RETURN_IF_ERROR(Annotate(WriteAndRecord(daemon, report, destination, file), context));
  return file;
}

}  // namespace sandy::report
