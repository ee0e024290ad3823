#include "client/bundle/bundle.h"

#include <sys/stat.h>

#include <absl/strings/match.h>

#include "client/bundle/zip_format.h"
#include "client/report/publish.h"
#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/evidence/body_file.h"

namespace sandy::bundle {
namespace {

constexpr size_t kMaxRunReceiptBytes = 64 * kKiB;

}  // namespace

absl::StatusOr<const ZipEntry*> Bundle::Require(const std::string& name) const {
  const ZipEntry* const entry = zip_.Find(name);
  if (entry == nullptr) return absl::DataLossError(Printable(name) + " is missing");
  return entry;
}

absl::StatusOr<std::string> Bundle::ReadReport() const {
  ASSIGN_OR_RETURN(const ZipEntry* const entry, Require(ReportName(receipt())));
  ASSIGN_OR_RETURN(std::string report, zip_.ReadWhole(*entry, report::kMaxReportBytes));
  if (Sha256Hex(report) != receipt_.subject_sha256())
    return absl::DataLossError("the report is not what was signed");
  return report;
}

absl::StatusOr<report::DataFile> Bundle::ReadDataFile(const report::CitedFile& cited) const {
  const ZipEntry* const entry = zip_.Find(DataName(cited));
  if (entry == nullptr) return absl::NotFoundError("it is not in the bundle");
  report::DataFile file;
  Sha256 hash;
  const absl::Status read = zip_.Read(*entry, [&](absl::string_view piece) {
    hash.Update(piece);
    file.start += std::string(piece.substr(0, report::kDataFileStartBytes - file.start.size()));
    return absl::OkStatus();
  });
  if (read.ok()) file.sha256 = hash.FinishHex();
  return file;
}

absl::StatusOr<std::string> Bundle::FetchEnvelope(const Run& run) {
  ASSIGN_OR_RETURN(const ZipEntry* const entry, Require(ReceiptName(run)));
  return zip_.ReadWhole(*entry, kMaxRunReceiptBytes);
}

absl::Status Bundle::FetchRecords(const Run& run,
                                  const std::function<absl::Status(absl::string_view)>& take) {
  ASSIGN_OR_RETURN(const ZipEntry* const entry, Require(RecordsName(run)));
  return zip_.Read(*entry, take);
}

absl::StatusOr<std::string> Bundle::FetchBody(const Run& /*run*/, Kind /*kind*/,
                                              const std::string& sha256) {
  const auto named = by_digest_.find(sha256);
  const ZipEntry* const entry =
      named != by_digest_.end() ? named->second : zip_.Find(kBodiesFolder + sha256);
  if (entry != nullptr) return zip_.ReadWhole(*entry, evidence::kMaxBodyBytes);
  if (sha256 == Sha256Hex("")) return "";
  return absl::NotFoundError("it is not in the bundle");
}

evidence::Authenticity Verdict::authenticity() const {
  if (alteration_count > 0) return evidence::Authenticity::kAltered;
  return missing_keys.empty() && receipt ? evidence::Authenticity::kGenuine
                                         : evidence::Authenticity::kUnknownKey;
}

bool LooksLikeBundle(const std::string& path) {
  // A pipe must not be opened, since what is read from it is lost.
  if (struct stat info = {}; stat(path.c_str(), &info) < 0 || !S_ISREG(info.st_mode)) return false;
  const absl::StatusOr<UniqueFd> file = Open(path, O_RDONLY | O_NONBLOCK);
  return absl::EndsWithIgnoreCase(path, ".zip") || (file.ok() && BytesAt(*file, 0, 2) == "PK");
}

}  // namespace sandy::bundle
