// An exported report with its evidence, in one zip.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/bundle/layout.h"
#include "client/bundle/zip_reader.h"
#include "client/evidence/source.h"

namespace sandy::bundle {

// Only OpenAndVerify hands one out. A body is found by its digest alone, whatever run and kind it
// is asked for by, and so is a data file that is no larger than a body.
class Bundle final : public evidence::Source {
 public:
  const v1::SessionContents& contents() const override { return receipt().contents(); }
  const v1::ReportReceipt& receipt() const { return receipt_.statement.predicate().report(); }

  // The report's own file.
  absl::StatusOr<std::string> ReadReport() const;
  // A report::DataFileReader.
  absl::StatusOr<report::DataFile> ReadDataFile(const report::CitedFile& cited) const;

 private:
  friend class BundleChecker;

  Bundle(ZipReader zip, evidence::SignedStatement receipt)
      : zip_(std::move(zip)), receipt_(std::move(receipt)) {}

  absl::StatusOr<std::string> FetchEnvelope(const Run& run) override;
  absl::Status FetchRecords(const Run& run,
                            const std::function<absl::Status(absl::string_view)>& take) override;
  absl::StatusOr<std::string> FetchBody(const Run& run, Kind kind,
                                        const std::string& sha256) override;
  absl::StatusOr<const ZipEntry*> Require(const std::string& name) const;

  const ZipReader zip_;
  const evidence::SignedStatement receipt_;
  std::map<std::string, const ZipEntry*> by_digest_;  // Those that are not in kBodiesFolder.
};

// Its texts are printable lines.
struct Alteration {
  std::string kind;  // docs/bundles.md lists them.
  std::string detail;
  // Where it is, as far as that is known.
  std::string file;
  std::string run;
  size_t claim = 0;  // Its number in the report, from 1.
};

inline constexpr size_t kMaxAlterationsListed = 1000;

struct Verdict {
  // An alteration outranks an unknown key.
  evidence::Authenticity authenticity() const;

  std::vector<Alteration> alterations;  // The first kMaxAlterationsListed.
  size_t alteration_count = 0;
  std::set<std::string> missing_keys;  // The ids of keys that it names, and that were not given.

  // The rest is empty unless one of the given keys signed the report's receipt.
  std::optional<v1::ReportReceipt> receipt;
  std::set<std::string> signing_keys;
  Inventory inventory;
  size_t claims = 0;
  size_t gaps = 0;
  std::vector<std::string> unchecked;  // What in the report rests on something absent.
};

struct VerifiedBundle {
  Verdict verdict;
  std::unique_ptr<Bundle> bundle;  // Null unless it is genuine.
};

// Checks every entry, with no daemon, and writes nothing. Whatever the file holds gives a verdict:
// an error means that it could not be read.
absl::StatusOr<VerifiedBundle> OpenAndVerify(const std::string& path,
                                             const evidence::PublicKeys& keys);

// Whether `path` is a file that starts like a zip, or is named like one.
bool LooksLikeBundle(const std::string& path);

}  // namespace sandy::bundle
