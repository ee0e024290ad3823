// Audit records for reports to rest on, sealed by the daemon's own code.
#pragma once

#include <string>
#include <vector>

#include <absl/strings/str_cat.h>

#include "client/report/expected_report.h"
#include "client/report/notebook.h"
#include "client/report/verify.h"
#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "sandyd/audit/chain.h"

namespace sandy::report {

using Strings = std::vector<std::string>;

class Story {
 public:
  static constexpr const char* kId = "report-1";

  std::string Add(const std::string& type, const audit::Fields& data, const std::string& run = "") {
    const audit::Subject subject = {uid, "ada", "calm-otter", run,
                                    run.empty() ? "" : Sha256Hex(run)};
    const audit::Link link =
        audit::Extend(head_, absl::FromUnixSeconds(86400), type, subject, data);
    head_ = link.head;
    records.push_back(AuditRecord::Parse(link.line).value());
    return link.line;
  }

  // ---- A gather

  void Start(int64_t tasks, const std::string& goal = "Count the boats", audit::Fields more = {}) {
    more.insert(more.end(), {{"goal", goal}, {"tasks", tasks}});
    start = Add("session_start", more);
  }

  void Answer(int64_t index, const std::string& task, const Strings& texts,
              const std::string& tool = "count") {
    Strings hashes;
    v1::GatherResult& result = results.emplace_back();
    for (const std::string& text : texts) {
      hashes.push_back(Sha256Hex(text));
      result.add_texts(text);
    }
    result.set_record(Call(index, task, tool, {{"resultHashes", hashes}}));
  }

  void Fail(int64_t index, const std::string& task, const std::string& words,
            const std::string& tool = "count") {
    v1::GatherResult& result = results.emplace_back();
    result.set_detail("the tool failed: " + words);
    result.set_record(Call(index, task, tool,
                           {{"reason", "call-failed"},
                            {"error", "the tool failed"},
                            {"errorSha256", Sha256Hex(words)}}));
  }

  Report Gathered(const Prose& prose = {}) const {
    return Report::OfGather(start, results, prose).value();
  }

  // ---- A session

  void Request(const std::string& run, const std::string& action, int64_t status,
               const std::string& error = "") {
    Add("request", {{"action", action}, {"decision", "allowed"}}, run);
    const auto seq = static_cast<int64_t>(head_.seq);
    Add("response", {{"request", seq}, {"status", status}, {"error", error}}, run);
  }

  Report Investigated(const std::string& output = "/nonexistent") const {
    return Report::OfSession(records, SessionFiles(Open(output, O_PATH)), {}).value();
  }

  // ---- Either

  static std::string Render(const Report& report, Format format) {
    const Document document = report.Compose(kId, "2030-01-02T03:04:05.678Z");
    return format == Format::kHtml ? ToHtml(document) : ToMarkdown(document);
  }

  // What a client that wrote `content` would record, honestly or not.
  void Record(const ExpectedReport& expected, const std::string& content) {
    Strings claims;
    for (const Citation& citation : expected.citations) {
      claims.push_back(absl::StrCat(citation.record.seq(), ":", citation.sha256));
    }
    Add("report", {{"id", kId},
                   {"kind", NameOf(expected.kind)},
                   {"sha256", Sha256Hex(content)},
                   {"through", static_cast<int64_t>(expected.through)},
                   {"claims", claims}});
  }

  // Each as "KIND" or "KIND REF".
  Strings Problems(const std::string& content) const {
    const absl::StatusOr<ReportFile> file = ReportFile::Parse(content);
    if (!file.ok()) return {"no report"};
    Strings kinds;
    for (const Problem& problem : VerifyAgainstLog(*file, records).problems) {
      kinds.push_back(problem.ref == 0 ? problem.kind
                                       : absl::StrCat(problem.kind, " ", problem.ref));
    }
    return kinds;
  }

  uid_t uid = 1000;
  std::vector<AuditRecord> records;
  std::string start;
  std::vector<v1::GatherResult> results;

 private:
  std::string Call(int64_t index, const std::string& task, const std::string& tool,
                   audit::Fields fields) {
    fields.insert(fields.end(), {{"task", task},
                                 {"index", index},
                                 {"server", "harbour"},
                                 {"tool", tool},
                                 {"argsHash", Sha256Hex(task)}});
    return Add("mcp_call", fields);
  }

  audit::Head head_;
};

}  // namespace sandy::report
