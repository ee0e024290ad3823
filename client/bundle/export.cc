#include "client/bundle/export.h"

#include <sys/stat.h>
#include <unistd.h>

#include <optional>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "client/bundle/bundle.h"
#include "client/bundle/zip_format.h"
#include "client/common/whole_file.h"
#include "client/evidence/host_source.h"
#include "client/report/verify.h"
#include "client/workspace/sessions.h"
#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/evidence/signed_text.h"

namespace sandy::bundle {
namespace {

constexpr size_t kFirstNameOffset = 30;

struct SignedReport {
  std::string text;
  std::unique_ptr<evidence::HostSource> evidence;
};

absl::StatusOr<SignedReport> FindSignedReport(const client::Daemon& daemon,
                                              const std::string& path) {
  if (LooksLikeBundle(path))
    return absl::InvalidArgumentError("it is a zip already; give the report's .md or .html file");
  const absl::StatusOr<std::string> bytes = ReadFile(path, report::kMaxReportBytes);
  if (!bytes.ok()) return WithCode(absl::StatusCode::kInvalidArgument, bytes.status());
  ASSIGN_OR_RETURN(const report::ReportFile file, report::ReportFile::Parse(*bytes));
  if (file.version == 1) {
    return absl::InvalidArgumentError(absl::StrCat(
        "it has format 1, which is older than signed receipts; write it again with `sandyctl "
        "report session ",
        Printable(ShellQuote(file.session)),
        "`, or run its gather again, and export the new report. `sandyctl report verify` still "
        "checks the old one on the host that wrote it"));
  }
  v1::ListReceiptsRequest request;
  request.set_report_id(ToValidUtf8(file.id));
  auto source = evidence::HostSource::Open(daemon, request);
  if (absl::IsNotFound(source.status())) {
    return absl::NotFoundError(absl::StrCat(
        source.status().message(), "; export it on the host that wrote it, as its author"));
  }
  RETURN_IF_ERROR(source.status());
  ASSIGN_OR_RETURN(
      const evidence::SignedStatement receipt,
      evidence::SignedStatement::Parse((*source)->report_envelope(), evidence::kReportPredicate));
  // An editor may have added a byte order mark, or changed the ends of lines.
  std::string text =
      absl::StrReplaceAll(absl::StripPrefix(*bytes, "\xEF\xBB\xBF"), {{"\r\n", "\n"}});
  if (Sha256Hex(text) != receipt.subject_sha256()) {
    return absl::DataLossError(
        "it has been changed since it was written; `sandyctl report verify` shows where. Write the "
        "report again, and export that");
  }
  return SignedReport{std::move(text), *std::move(source)};
}

absl::StatusOr<UniqueFd> OpenOutputOf(const client::Daemon& daemon,
                                      const v1::SessionContents& contents) {
  if (contents.is_gather()) return absl::NotFoundError("a gather has no data files");
  if (contents.uid() != geteuid()) return absl::NotFoundError("it is in another user's folder");
  // Resuming a session that sandyd has forgotten would make a new one.
  ASSIGN_OR_RETURN(const v1::SessionRequest name, client::NameSession(contents.session(), ""));
  const absl::Status known = daemon.GetSession(name).status();
  if (absl::IsNotFound(known)) return absl::NotFoundError("its session was deleted");
  ASSIGN_OR_RETURN(const client::Session session,
                   client::ResumeSession(daemon, contents.session()));
  return session.folder.OpenOutput();
}

absl::Status CheckReplaceable(int folder, const std::string& name) {
  struct stat info = {};
  if (fstatat(folder, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) < 0)
    return errno == ENOENT ? absl::OkStatus() : ErrnoError("look at it");
  if (S_ISREG(info.st_mode)) {
    ASSIGN_OR_RETURN(const UniqueFd old, OpenAt(folder, name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW));
    const std::string start = BytesAt(old, 0, 2 * kFirstNameOffset);
    if (start.empty() || (start.starts_with("PK") && absl::StrContains(start, kReportReceiptName)))
      return absl::OkStatus();
  }
  return absl::InvalidArgumentError("it exists, and is not an earlier bundle; choose another name");
}

absl::StatusOr<UniqueFd> OpenFolderFor(const std::string& path) {
  if (BaseName(path).empty()) return absl::InvalidArgumentError("name a file, such as report.zip");
  const std::string parent = path.substr(0, path.rfind('/') + 1);
  ASSIGN_OR_RETURN(UniqueFd folder, Open(parent.empty() ? "." : parent, O_PATH | O_DIRECTORY));
  RETURN_IF_ERROR(CheckReplaceable(folder.get(), BaseName(path)));
  return folder;
}

absl::StatusOr<Exported> WriteInOneStep(const BundleSources& sources, int folder,
                                        const std::string& name) {
  std::optional<Exported> exported;
  RETURN_IF_ERROR(client::WriteWholeFile(folder, name, 0600, [&](const UniqueFd& file) {
    ASSIGN_OR_RETURN(exported, WriteBundle(sources, file));
    return CheckReplaceable(folder, name);
  }));
  return *std::move(exported);
}

}  // namespace

absl::StatusOr<Exported> Export(const client::Daemon& daemon, const ExportRequest& request) {
  const std::string cannot_write = "cannot write " + Printable(request.path);
  const absl::StatusOr<UniqueFd> folder = OpenFolderFor(request.path);
  RETURN_IF_ERROR(
      WithCode(absl::StatusCode::kInvalidArgument, Annotate(folder.status(), cannot_write)));
  const absl::StatusOr<SignedReport> found = FindSignedReport(daemon, request.report_path);
  RETURN_IF_ERROR(Annotate(found.status(), "cannot export " + Printable(request.report_path)));

  evidence::HostSource& source = *found->evidence;
  const absl::StatusOr<UniqueFd> output = OpenOutputOf(daemon, source.contents());
  const BundleSources sources = {found->text, source.report_envelope(), source, output,
                                 request.with_bodies};
  absl::StatusOr<Exported> exported =
      WriteInOneStep(sources, folder->get(), BaseName(request.path));
  RETURN_IF_ERROR(Annotate(exported.status(), cannot_write));
  return exported;
}

}  // namespace sandy::bundle
