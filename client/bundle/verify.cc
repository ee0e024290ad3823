// Follows the digests from a report's signed receipt to each entry of its bundle.
#include "client/report/verify.h"

#include <sys/stat.h>

#include <algorithm>

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "client/bundle/bundle.h"
#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/evidence/body_file.h"
#include "lib/evidence/signed_text.h"

namespace sandy::bundle {
namespace {

using evidence::Authenticity;
using evidence::SignedStatement;

constexpr size_t kMaxReportReceiptBytes = 16 * kMiB;
// A changed report is parsed only to say which claims differ, which is not worth more memory.
constexpr size_t kMaxChangedReportBytes = 16 * kMiB;
constexpr const char* kNotInBundle = "it was left out, or was gone when the bundle was made";

// No signature covers the JSON around the report's statement, so it must be exactly what sandyd
// writes. A run's envelope is covered whole, by its digest.
bool IsAsWritten(const std::string& json, const v1::Envelope& envelope) {
  const v1::Envelope::Signature& signature = envelope.signatures(0);
  return IsSha256(signature.keyid()) &&
         json == absl::StrCat(R"({"payloadType":")", evidence::kPayloadType, R"(","payload":")",
                              absl::Base64Escape(envelope.payload()),
                              R"(","signatures":[{"keyid":")", signature.keyid(), R"(","sig":")",
                              absl::Base64Escape(signature.sig()), R"("}]})");
}

// Whether a known key signed it, though it names another.
bool HasFalseKeyId(SignedStatement statement, const evidence::PublicKeys& keys) {
  return std::ranges::any_of(keys.ids(), [&](const std::string& id) {
    statement.envelope.mutable_signatures(0)->set_keyid(id);
    return keys.Check(statement) == Authenticity::kGenuine;
  });
}

}  // namespace

class BundleChecker {
 public:
  explicit BundleChecker(const evidence::PublicKeys& keys) : keys_(keys) {}

  absl::StatusOr<VerifiedBundle> Check(UniqueFd file) {
    absl::StatusOr<ZipReader> zip = ZipReader::Open(std::move(file));
    if (absl::IsOutOfRange(zip.status())) {
      Add({"over-limit", Message(zip.status())});
    } else if (absl::IsDataLoss(zip.status())) {
      Add({"bad-zip", Message(zip.status())});
    } else {
      RETURN_IF_ERROR(zip.status());
      RETURN_IF_ERROR(CheckZip(*std::move(zip)));
    }
    if (verdict_.authenticity() != Authenticity::kGenuine) bundle_.reset();
    return VerifiedBundle{std::move(verdict_), std::move(bundle_)};
  }

 private:
  // Until a known key has vouched for the receipt, no other entry is unpacked.
  absl::Status CheckZip(ZipReader zip) {
    const std::vector<ZipEntry>& entries = zip.entries();
    for (size_t i = 1; i < entries.size(); ++i) {
      if (entries[i].name == entries[i - 1].name)
        AddAbout("duplicate", entries[i].name, "is in the zip more than once");
    }
    if (verdict_.alteration_count > 0) return absl::OkStatus();
    std::optional<SignedStatement> receipt = CheckReportReceipt(zip);
    if (!receipt) return absl::OkStatus();
    is_signed_.resize(entries.size());
    bundle_.reset(new Bundle(std::move(zip), *std::move(receipt)));
    verdict_.receipt = bundle_->receipt();
    Account(kReportReceiptName);

    RETURN_IF_ERROR(CheckRuns());
    if (unexplained_.empty()) {
      RETURN_IF_ERROR(CheckDataFiles());
    }
    RETURN_IF_ERROR(CheckReport());
    CheckNothingElse();
    return absl::OkStatus();
  }

  std::optional<SignedStatement> CheckReportReceipt(const ZipReader& zip) {
    const ZipEntry* const entry = zip.Find(kReportReceiptName);
    if (entry == nullptr) {
      AddAbout("missing", kReportReceiptName,
               "is missing: it was removed, or this zip is not from `sandyctl report export`");
      return std::nullopt;
    }
    const absl::StatusOr<std::string> json = zip.ReadWhole(*entry, kMaxReportReceiptBytes);
    absl::StatusOr<SignedStatement> receipt =
        json.ok() ? SignedStatement::Parse(*json, evidence::kReportPredicate) : json.status();
    if (!receipt.ok() || !IsAsWritten(*json, receipt->envelope)) {
      AddAbout("changed", kReportReceiptName, "is not a report's receipt as Sandy writes it");
      return std::nullopt;
    }
    if (!CheckSignature(*receipt, kReportReceiptName, "")) return std::nullopt;
    return *std::move(receipt);
  }

  bool CheckSignature(const SignedStatement& receipt, const std::string& name,
                      const std::string& run) {
    const Authenticity found = keys_.Check(receipt);
    if (found == Authenticity::kGenuine) {
      verdict_.signing_keys.insert(receipt.key_id());
    } else if (found == Authenticity::kAltered || HasFalseKeyId(receipt, keys_)) {
      AddAbout("bad-signature", name, "does not match its signature", run);
    } else {
      verdict_.missing_keys.insert(Printable(receipt.key_id()));
    }
    return found == Authenticity::kGenuine;
  }

  absl::Status CheckRuns() {
    PartWalker walker(*bundle_);
    for (const Run& run : bundle_->contents().runs()) {
      if (run.receipt_sha256().empty()) continue;
      const size_t before = verdict_.alteration_count;
      const absl::Status checked = CheckRun(run, walker);
      if (!absl::IsDataLoss(checked)) {
        RETURN_IF_ERROR(checked);
        continue;
      }
      if (verdict_.alteration_count == before)
        Add({"changed", Message(checked), RunFolder(run), run.run()});
      // Code that later runs share with this one is expected elsewhere now, so all are affected.
      unexplained_ = {"runs/", kBodiesFolder, kDataFolder};
    }
    verdict_.inventory = walker.Finish();
    return absl::OkStatus();
  }

  // DATA_LOSS if the run is so altered that its parts cannot be told.
  absl::Status CheckRun(const Run& run, PartWalker& walker) {
    const absl::StatusOr<SignedStatement> receipt = bundle_->ReadReceipt(run);
    RETURN_IF_ERROR(Blame(receipt.status(), ReceiptName(run), run.run()));
    CheckSignature(*receipt, ReceiptName(run), run.run());
    RETURN_IF_ERROR(Blame(walker.ReadRecords(run, [](const auto&) { return absl::OkStatus(); }),
                          RecordsName(run), run.run()));
    return walker.VisitParts(run, [&](const Part& part) {
      const ZipEntry* const entry = Account(part.name);
      if (entry == nullptr) return absl::NotFoundError(kNotInBundle);
      if (part.role != Part::Role::kBody) bundle_->by_digest_.emplace(part.sha256, entry);
      CheckDigest(*entry, part.sha256, run.run());
      return absl::OkStatus();
    });
  }

  // Accounts for an entry that must be there, and notes if reading it showed an alteration.
  absl::Status Blame(const absl::Status& read, const std::string& name, const std::string& run) {
    if (Account(name) == nullptr) {
      AddAbout("missing", name, "is missing", run);
    } else if (absl::IsDataLoss(read)) {
      AddAbout("changed", name, "was changed: " + Message(read), run);
    }
    return read;
  }

  bool CheckDigest(const ZipEntry& entry, const std::string& sha256, const std::string& run) {
    Sha256 hash;
    const absl::Status read = bundle_->zip_.Read(entry, [&hash](absl::string_view piece) {
      hash.Update(piece);
      return absl::OkStatus();
    });
    if (read.ok() && hash.FinishHex() == sha256) return true;
    const bool names_run = run.empty() || absl::StrContains(entry.name, run);
    AddAbout("changed", entry.name,
             absl::StrCat(names_run ? "" : "of run " + run + " ", "is not what was signed"), run);
    return false;
  }

  absl::Status CheckDataFiles() {
    ASSIGN_OR_RETURN(const std::vector<report::CitedFile> files, report::ListCitedFiles(*bundle_));
    std::set<std::string> names;
    for (const report::CitedFile& file : files) {
      const std::string name = DataName(file);
      if (!names.insert(name).second) continue;
      const ZipEntry* const entry = Account(name);
      if (entry == nullptr) {
        verdict_.inventory.absent.push_back({name, kNotInBundle});
        continue;
      }
      verdict_.inventory.data_files.push_back(name);
      if (CheckDigest(*entry, file.sha256, "") && entry->bytes <= evidence::kMaxBodyBytes)
        bundle_->by_digest_.emplace(file.sha256, entry);
    }
    return absl::OkStatus();
  }

  // sandyd signs a report's digest without reading it, so its words are checked against the
  // records.
  absl::Status CheckReport() {
    const std::string name = ReportName(bundle_->receipt());
    const ZipEntry* const entry = Account(name);
    if (entry == nullptr) {
      AddAbout("missing", name, "is missing");
      return absl::OkStatus();
    }
    const bool is_unchanged = CheckDigest(*entry, bundle_->receipt_.subject_sha256(), "");
    if (!unexplained_.empty()) return absl::OkStatus();
    const absl::StatusOr<report::ReportFile> file =
        ParseReport(*entry, is_unchanged ? report::kMaxReportBytes : kMaxChangedReportBytes);
    if (!file.ok()) {
      if (is_unchanged) AddAbout("not-a-report", name, "cannot be read: " + Message(file.status()));
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(
        report::Verdict found,
        report::VerifyAgainstEvidence(*file, bundle_->receipt_, *bundle_,
                                      std::bind_front(&Bundle::ReadDataFile, bundle_.get())));
    for (const report::Problem& problem : found.problems) {
      if (is_unchanged || problem.kind != "file-changed")
        Add({.kind = problem.kind, .detail = problem.detail, .claim = problem.ref});
    }
    verdict_.claims = found.claims;
    verdict_.gaps = found.gaps;
    verdict_.unchecked = std::move(found.unchecked);
    return absl::OkStatus();
  }

  absl::StatusOr<report::ReportFile> ParseReport(const ZipEntry& entry, size_t max_bytes) const {
    ASSIGN_OR_RETURN(const std::string text, bundle_->zip_.ReadWhole(entry, max_bytes));
    return report::ReportFile::Parse(text);
  }

  void CheckNothingElse() {
    const std::vector<ZipEntry>& entries = bundle_->zip_.entries();
    for (size_t i = 0; i < entries.size(); ++i) {
      const ZipEntry& entry = entries[i];
      const auto holds_entry = [&](const char* folder) {
        return absl::StartsWith(entry.name, folder);
      };
      if (is_signed_[i] || std::ranges::any_of(unexplained_, holds_entry)) continue;
      // `zip -r` adds an entry for each folder, which sorts just before what it holds.
      const bool is_folder = absl::EndsWith(entry.name, "/") && i + 1 < entries.size() &&
                             absl::StartsWith(entries[i + 1].name, entry.name) &&
                             bundle_->zip_.ReadWhole(entry, 0).ok();
      if (!is_folder) AddAbout("extra", entry.name, "is in the zip, but no signature covers it");
    }
  }

  // Notes that something signed names this entry. Null if the zip has none.
  const ZipEntry* Account(const std::string& name) {
    const ZipEntry* const entry = bundle_->zip_.Find(name);
    if (entry != nullptr) is_signed_[entry - bundle_->zip_.entries().data()] = true;
    return entry;
  }

  void AddAbout(const char* kind, const std::string& name, const std::string& fault,
                const std::string& run = "") {
    Add({kind, absl::StrCat(name, " ", fault), name, run});
  }

  void Add(Alteration found) {
    if (++verdict_.alteration_count > kMaxAlterationsListed) return;
    for (std::string* text : {&found.detail, &found.file, &found.run}) *text = Printable(*text);
    verdict_.alterations.push_back(std::move(found));
  }

  const evidence::PublicKeys& keys_;
  Verdict verdict_;
  std::unique_ptr<Bundle> bundle_;
  std::vector<bool> is_signed_;  // For each of the zip's entries.
  // Folders whose entries are not called extra, because the records that name them were altered.
  std::vector<const char*> unexplained_;
};

absl::StatusOr<VerifiedBundle> OpenAndVerify(const std::string& path,
                                             const evidence::PublicKeys& keys) {
  absl::StatusOr<UniqueFd> file = Open(path, O_RDONLY | O_NONBLOCK);
  if (!file.ok()) return WithCode(absl::StatusCode::kInvalidArgument, file.status());
  if (struct stat info = {}; fstat(file->get(), &info) < 0 || !S_ISREG(info.st_mode)) {
    return absl::InvalidArgumentError(Printable(path) +
                                      " is not a plain file; give the zip as it was exported");
  }
  return BundleChecker(keys).Check(*std::move(file));
}

}  // namespace sandy::bundle
