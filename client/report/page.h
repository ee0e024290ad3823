// Lays a report out. The verifier lays it out again from the same receipts, and compares the two.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/report/facts.h"
#include "client/report/markup.h"

namespace sandy::report {

// A report must verify in every later release. So all that ComposePage makes of given evidence is
// frozen: facts, words, excerpts, markup and style. A change needs a new version, with the code for
// this one kept. tests/unit/client/report/v2 enforces that.
inline constexpr size_t kFormatVersion = 2;

// Labels under the title, and the sections that hold the author's own words.
inline constexpr View kReportLabel = "Report:";
inline constexpr View kSessionLabel = "Session:";
inline constexpr View kGeneratedLabel = "Generated:";
inline constexpr View kVersionLead = " (Sandy report format ";
inline constexpr View kSummarySection = "Summary";
inline constexpr View kHypothesesSection = "Hypotheses";
inline constexpr View kNotesSection = "Notes";

// What no receipt backs.
struct Authored {
  std::string title;
  std::string generated_at;
  // Each is the content of a box, in the report's format, or empty.
  std::string summary;
  std::string hypotheses;
  std::string notes;
};

// What servers said in a gather, by SHA-256. Receipts have only the digests.
using Texts = std::map<std::string, std::string>;

// What a verifier has to say about a block that may stand where it does.
struct Remark {
  std::string why_unchecked;
  bool data_changed = false;  // The block relies on a file that is no longer the same.
};

// One block of the file.
struct Part {
  enum class Role {
    kFrame,  // Markup with no words.
    kText,
    kProse,
    kClaim,
    kAttribution,  // A claim's heading or footnote.
    kWithdrawal,
    kCode,
    kCalls,
    kData,
    kChange,
    kRequest,
    kGap,
    kSource,
  };
  Role role;
  size_t number = 0;  // Of its finding or change.
  std::string text;
  // Set if the text depends on something that can be lost. It judges a block in place of the
  // comparison with `text`, and gives nothing for one that cannot stand here.
  std::function<std::optional<Remark>(View block)> judge;
  Role section = Role::kText;  // The role of a block that someone adds after this one.
};

struct PageSources {
  const Facts& facts;
  evidence::Source& evidence;
  const DataFileReader& read_data;
  const Texts& texts;
};

absl::StatusOr<std::vector<Part>> ComposePage(const PageSources& sources, const Authored& authored,
                                              const std::string& id, Format format);

}  // namespace sandy::report
