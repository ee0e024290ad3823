// Which files a bundle has, and under which names. Exporting and verifying both follow this, so a
// bundle needs no list of its own, which nobody would have signed. docs/bundles.md shows the tree.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "client/evidence/source.h"
#include "client/report/data_files.h"

namespace sandy::bundle {

using Run = evidence::Source::Run;

inline constexpr const char* kReportReceiptName = "report.receipt.json";
inline constexpr const char* kBodiesFolder = "bodies/";
inline constexpr const char* kDataFolder = "data/";

std::string ReportName(const v1::ReportReceipt& receipt);
std::string RunFolder(const Run& run);  // Ends in "/".
std::string ReceiptName(const Run& run);
std::string RecordsName(const Run& run);
std::string DataName(const report::CitedFile& file);

// A file that a signed record names, and that a genuine bundle may still lack.
struct Part {
  enum class Role {
    kInput,  // A run's inputs, or its clock.
    kCode,
    kBody,  // A request or a reply, of the network or of a tool.
  };

  Role role;
  std::string name;
  std::string sha256;
  evidence::Source::Kind kind = evidence::Source::Kind::kInput;
  std::string not_kept;  // As its record has it.
};

struct Absence {
  std::string file;  // For bodies, which are counted together, kBodiesFolder.
  std::string why;
  size_t count = 1;
};

// What a bundle has, and what it lacks.
struct Inventory {
  size_t runs = 0;
  size_t code_files = 0;
  size_t bodies = 0;
  std::vector<std::string> data_files;
  std::vector<Absence> absent;
};

// Goes through a session's runs in order, and names each part once.
class PartWalker {
 public:
  // NOT_FOUND, with the reason, if the part is absent. Any other error ends the run's walk.
  using PartVisitor = std::function<absl::Status(const Part&)>;
  using LineVisitor = std::function<absl::Status(const std::string&)>;

  explicit PartWalker(evidence::Source& source) : source_(source) {}

  // Call these in turn for each run that has a receipt. Once the first has succeeded, the records
  // are known to be the signed ones.
  absl::Status ReadRecords(const Run& run, const LineVisitor& visit);
  absl::Status VisitParts(const Run& run, const PartVisitor& visit);

  // All but the data files.
  Inventory Finish();

 private:
  using Digest = std::array<char, 32>;
  // Small, since a run can have hundreds of thousands.
  struct NamedBody {
    Digest digest;
    evidence::Source::Kind kind;
    const std::string* not_kept;
  };

  void NoteBodies(const evidence::AuditRecord& record);
  absl::Status VisitBody(const NamedBody& body, const PartVisitor& visit);
  absl::Status VisitInputs(const Run& run, const PartVisitor& visit);
  // Returns whether the part is present.
  absl::StatusOr<bool> VisitFile(const Part& part, const PartVisitor& visit);
  const std::string* Intern(const std::string& text) { return &*texts_.insert(text).first; }

  evidence::Source& source_;
  Inventory inventory_;
  std::set<std::string> texts_;
  absl::flat_hash_map<Digest, const std::string*> why_body_is_absent_;  // Null if it is present.
  std::set<std::pair<std::string, std::string>> code_so_far_;           // Each path and digest.
  // Of the run whose records were read last.
  std::deque<NamedBody> bodies_;
  std::string inputs_sha256_;
  std::string clock_sha256_;
  std::string inputs_not_kept_;
};

}  // namespace sandy::bundle
