#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/common/json.h"
#include "client/report/notebook.h"
#include "client/report/page.h"

namespace sandy::v1 {
class GatherResult;
}
namespace sandy::client {
class Daemon;
}

namespace sandy::report {

// Free text that no receipt backs. It may hold any bytes.
struct Prose {
  std::string title;  // If empty, the goal or the session's investigation is the title.
  std::string
      summary;  // Optional, in Markdown. The report labels it as unchecked, and not a claim.
};

// What a session or a gather had at one moment.
struct Snapshot {
  // `session` is the name of one of the caller's sessions, or the id of a gather.
  static absl::StatusOr<Snapshot> Take(const client::Daemon& daemon, const std::string& session);

  std::shared_ptr<evidence::Source> source;
  std::string version;  // For RecordReport.
};

// The call behind a claim. For an evidence entry, only `at` and `seq` are set.
struct Source {
  std::string task;
  std::string server;
  std::string tool;
  std::string args_hash;
  std::string at;
  uint64_t seq = 0;
};

class Claim {
 public:
  Claim(Finding finding, std::string text) : finding_(std::move(finding)), text_(std::move(text)) {}

  size_t ref() const { return finding_.ref; }
  const std::string& text() const { return text_; }
  const Finding& finding() const { return finding_; }
  Source source() const;

 private:
  Finding finding_;
  std::string text_;
};

// The facts of a session or a gather, and the author's words around them.
class Report {
 public:
  // `results` give the servers' texts, and may be in any order. DATA_LOSS if a text that the
  // receipt lists is not among them.
  static absl::StatusOr<Report> OfGather(Snapshot snapshot,
                                         const std::vector<v1::GatherResult>& results, Prose prose);
  static absl::StatusOr<Report> OfSession(Snapshot snapshot, const SessionFiles& files,
                                          Prose prose);

  // For a summary that is written once the claims are known.
  void set_summary(std::string summary) { prose_.summary = std::move(summary); }

  const Facts& facts() const { return facts_; }
  const std::string& session() const { return facts_.session; }  // Or a gather's id.
  const std::string& version() const { return snapshot_.version; }
  const std::vector<Claim>& claims() const { return claims_; }  // Without the withdrawn.
  const std::vector<Gap>& gaps() const { return gaps_; }        // With the servers' error text.
  // What is amiss with a session's files. The written report says so too.
  std::vector<std::string> notes() const;

  // For a gather, [{ref, text, source: {task, server, tool, argsHash, at, seq}}] and
  // [{task, server, tool, reason, detail, seq}]. docs/reports.md has a session's, and the others.
  client::Json ClaimsJson() const;
  client::Json GapsJson() const;
  client::Json ChangesJson() const;
  client::Json WithdrawnJson() const;

  absl::StatusOr<std::string> Render(Format format, const std::string& id,
                                     const std::string& generated_at) const;

 private:
  Report(Snapshot snapshot, Facts facts, Prose prose)
      : snapshot_(std::move(snapshot)),
        facts_(std::move(facts)),
        prose_(std::move(prose)),
        gaps_(facts_.gaps) {}

  std::string Title() const;

  Snapshot snapshot_;
  Facts facts_;
  Prose prose_;
  std::vector<Gap> gaps_;
  std::vector<Claim> claims_;
  Texts texts_;
  Notebook notebook_;
  DataFileReader read_data_;
};

}  // namespace sandy::report
