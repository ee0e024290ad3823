#include <sys/stat.h>

#include <absl/strings/str_cat.h>

#include "client/bundle/export.h"
#include "client/bundle/zip_format.h"
#include "client/bundle/zip_writer.h"
#include "client/common/shape_masking.h"
#include "client/report/verify.h"
#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/evidence/signed_text.h"

namespace sandy::bundle {
namespace {

// A data file is searched for secrets in windows, which overlap by more than any secret's length.
constexpr size_t kSearchWindowBytes = 4 * kMiB;
constexpr size_t kSearchOverlapBytes = 64 * kKiB;
constexpr const char* kChangedSinceCited = "it has changed since it was cited";

// Passes on the file in windows. Each has `overlap` bytes more, with which the next one starts.
// Returns whether the file is as it was cited.
absl::StatusOr<bool> ReadCited(const UniqueFd& file, const report::CitedFile& cited, size_t overlap,
                               const ZipWriter::Sink& take) {
  Sha256 hash;
  const auto bytes = static_cast<uint64_t>(cited.bytes);
  for (uint64_t at = 0; at < bytes; at += kSearchWindowBytes) {
    const std::string window =
        BytesAt(file, at, std::min(kSearchWindowBytes + overlap, bytes - at));
    hash.Update(absl::string_view(window).substr(0, kSearchWindowBytes));
    RETURN_IF_ERROR(take(window));
  }
  return hash.FinishHex() == cited.sha256;
}

// Any error is the reason to leave the file out.
absl::StatusOr<UniqueFd> OpenToShare(const absl::StatusOr<UniqueFd>& folder,
                                     const report::CitedFile& cited) {
  RETURN_IF_ERROR(folder.status());
  absl::StatusOr<UniqueFd> file =
      OpenWithoutLinks(folder->get(), cited.path, O_RDONLY | O_NONBLOCK);
  if (absl::IsNotFound(file.status())) return absl::NotFoundError("it has been removed");
  if (absl::IsInvalidArgument(file.status())) return absl::NotFoundError("it is behind a symlink");
  RETURN_IF_ERROR(file.status());
  struct stat info = {};
  if (fstat(file->get(), &info) < 0 || !S_ISREG(info.st_mode) || info.st_size != cited.bytes)
    return absl::NotFoundError(kChangedSinceCited);
  if (std::cmp_greater(cited.bytes, kMaxEntryBytes))
    return absl::NotFoundError(absl::StrCat("it has over ", kMaxEntryBytes / kMiB, " MiB"));

  bool has_secret = false;
  ASSIGN_OR_RETURN(const bool is_same,
                   ReadCited(*file, cited, kSearchOverlapBytes, [&](absl::string_view window) {
                     has_secret = has_secret || client::MaskShapes(window) != window;
                     return absl::OkStatus();
                   }));
  if (!is_same) return absl::NotFoundError(kChangedSinceCited);
  if (has_secret) return absl::NotFoundError("it holds a secret, and data files are not masked");
  return file;
}

absl::Status AddDataFiles(const BundleSources& sources, ZipWriter& zip, Inventory& inventory) {
  ASSIGN_OR_RETURN(const std::vector<report::CitedFile> files,
                   report::ListCitedFiles(sources.evidence));
  std::set<std::string> names;
  std::vector<Absence> absent;
  for (const report::CitedFile& cited : files) {
    const std::string name = DataName(cited);
    if (names.contains(name)) continue;
    const absl::StatusOr<UniqueFd> file = OpenToShare(sources.output_folder, cited);
    if (!file.ok()) {
      absent.push_back({name, Message(file.status())});
      continue;
    }
    RETURN_IF_ERROR(zip.AddPieces(name, cited.bytes, [&](const auto& write) -> absl::Status {
      ASSIGN_OR_RETURN(const bool is_same, ReadCited(*file, cited, 0, write));
      return is_same ? absl::OkStatus() : absl::AbortedError(name + " changed just now; try again");
    }));
    names.insert(name);
    inventory.data_files.push_back(name);
  }
  // Two paths with one content and one last part share a name, and either of them will do.
  std::erase_if(absent, [&names](const Absence& one) { return !names.insert(one.file).second; });
  inventory.absent.insert(inventory.absent.begin(), absent.begin(), absent.end());
  return absl::OkStatus();
}

absl::Status AddRun(const BundleSources& sources, const Run& run, PartWalker& walker,
                    ZipWriter& zip) {
  ASSIGN_OR_RETURN(const std::string envelope, sources.evidence.ReadEnvelope(run));
  RETURN_IF_ERROR(zip.Add(ReceiptName(run), envelope));
  RETURN_IF_ERROR(zip.AddPieces(RecordsName(run), 0, [&](const ZipWriter::Sink& write) {
    return walker.ReadRecords(run, [&](const std::string& line) { return write(line + "\n"); });
  }));
  return walker.VisitParts(run, [&](const Part& part) -> absl::Status {
    if (part.role == Part::Role::kBody && !sources.with_bodies)
      return absl::NotFoundError("--no-bodies was given");
    ASSIGN_OR_RETURN(const std::string body,
                     sources.evidence.ReadBody(run, part.kind, part.sha256));
    // A failure to write must not pass for an absent part.
    const absl::Status added = zip.Add(part.name, body);
    return absl::IsNotFound(added) ? WithCode(absl::StatusCode::kInternal, added) : added;
  });
}

}  // namespace

absl::StatusOr<Exported> WriteBundle(const BundleSources& sources, const UniqueFd& file) {
  ASSIGN_OR_RETURN(
      const evidence::SignedStatement receipt,
      evidence::SignedStatement::Parse(sources.report_envelope, evidence::kReportPredicate));
  Exported exported = {.receipt = receipt.statement.predicate().report()};
  absl::Time signed_at = absl::Now();
  absl::ParseTime(absl::RFC3339_full, exported.receipt.signed_at(), &signed_at, nullptr);
  ZipWriter zip(file, signed_at);
  RETURN_IF_ERROR(zip.Add(kReportReceiptName, sources.report_envelope));
  RETURN_IF_ERROR(zip.Add(ReportName(exported.receipt), sources.report));
  {
    PartWalker walker(sources.evidence);
    for (const Run& run : sources.evidence.contents().runs()) {
      if (!run.receipt_sha256().empty()) RETURN_IF_ERROR(AddRun(sources, run, walker, zip));
    }
    exported.inventory = walker.Finish();
  }
  RETURN_IF_ERROR(AddDataFiles(sources, zip, exported.inventory));
  ASSIGN_OR_RETURN(exported.bytes, zip.Finish());
  return exported;
}

}  // namespace sandy::bundle
