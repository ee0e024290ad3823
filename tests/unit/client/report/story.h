// Evidence for reports to rest on, with records that the daemon's own code seals.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>

#include "client/report/verify.h"
#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/evidence/signed_text.h"
#include "sandyd/audit/chain.h"
#include "sandyd/evidence/host_key.h"
#include "tests/support/scratch.h"

namespace sandy::report {

using Strings = std::vector<std::string>;

class Story final : public evidence::Source {
 public:
  static constexpr const char* kId = "report-1";
  static constexpr const char* kNow = "2030-01-02T03:04:05.678Z";

  Story() {
    contents_.set_session("calm-otter");
    contents_.set_user("ada");
  }

  const v1::SessionContents& contents() const override { return contents_; }

  // Adds to the last run.
  std::string Add(const std::string& type, const audit::Fields& data) {
    const std::string run = contents_.runs().rbegin()->run();
    const audit::Subject subject = {1000, "ada", "calm-otter", run, Sha256Hex(run)};
    const audit::Link link =
        audit::Extend(head_, absl::FromUnixSeconds(86400), type, subject, data);
    head_ = link.head;
    absl::StrAppend(&records[run], link.line, "\n");
    return link.line;
  }

  std::string Keep(const std::string& body) {
    bodies[Sha256Hex(body)] = body;
    return Sha256Hex(body);
  }

  // ---- A gather

  void StartGather(int64_t tasks, const std::string& goal = "Count the boats",
                   audit::Fields more = {}) {
    contents_.set_is_gather(true);
    AddRun("");
    more.insert(more.end(), {{"goal", goal}, {"tasks", tasks}});
    Add("session_start", more);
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

  // ---- A session

  // A run that gets no record has not ended.
  void AddRun(const std::string& script) {
    Run& run = *contents_.add_runs();
    run.set_run(absl::StrCat("r", contents_.runs_size()));
    run.set_script(script);
  }

  void StartRun(const std::string& script) {
    AddRun(script);
    Add("run_start", {{"script", script}, {"grantSha256", "g"}});
  }

  // `files` are the script's folder.
  void EndRun(const std::string& outcome = "ok", std::map<std::string, std::string> files = {}) {
    v1::RunInputs inputs;
    inputs.set_script(contents_.runs().rbegin()->script());
    files.emplace(inputs.script(), "look();");
    for (const auto& [path, code] : files) {
      v1::RunInputs::File& file = *inputs.add_files();
      file.set_path(path);
      file.set_sha256(Keep(code));
    }
    Add("run_end", {{"outcome", outcome},
                    {"exitCode", int64_t{outcome == "ok" ? 0 : 1}},
                    {"inputsSha256", Keep(ToJsonText(inputs).value())}});
  }

  void Request(const std::string& action, int64_t status, audit::Fields request = {},
               audit::Fields response = {}) {
    request.insert(request.end(), {{"action", action}, {"decision", "allowed"}});
    Add("request", request);
    response.insert(response.end(),
                    {{"request", static_cast<int64_t>(head_.seq)}, {"status", status}});
    Add("response", response);
  }

  void Refuse(const std::string& action, audit::Fields request = {}) {
    request.insert(request.end(), {{"action", action}, {"decision", "refused"}, {"reason", "no"}});
    Add("request", request);
  }

  void UseApproval(const std::string& id, const std::string& reason = "It is slow") {
    Add("approval_use", {{"id", id},
                         {"askedAt", kNow},
                         {"approvedAt", kNow},
                         {"approvedBy", Strings{"bob", "cy"}},
                         {"reason", reason}});
  }

  // The entry's id is "E", and then its number.
  void Find(const std::string& summary, const std::string& file = "", const std::string& data = "",
            audit::Fields fields = {}) {
    fields.insert(fields.end(), {{"id", absl::StrCat("E", ++entries_)}, {"summary", summary}});
    if (!file.empty()) {
      output.Write(file, data);
      fields.insert(fields.end(), {{"dataFile", file},
                                   {"dataSha256", Sha256Hex(data)},
                                   {"dataBytes", int64_t{std::ssize(data)}}});
    }
    Add("evidence", fields);
  }

  void Withdraw(size_t ref, const std::string& reason) {
    v1::SessionContents::Withdrawal& withdrawal = *contents_.add_withdrawals();
    withdrawal.set_id(absl::StrCat("E", ref));
    withdrawal.set_reason(Displayable(reason));
    withdrawal.set_at(kNow);
  }

  // ---- Either

  absl::StatusOr<Report> TryReport(const Prose& prose = {}) {
    for (Run& run : *contents_.mutable_runs()) {
      if (!records.contains(run.run())) continue;
      v1::Statement statement = StatementAbout(
          evidence::kRecordsSubject, Sha256Hex(records[run.run()]), evidence::kRunPredicate);
      statement.mutable_predicate()->mutable_receipt()->set_run(run.run());
      envelopes_[run.run()] = EnvelopeOf(statement);
      run.set_receipt_sha256(Sha256Hex(envelopes_[run.run()]));
    }
    const Snapshot snapshot = {std::shared_ptr<evidence::Source>(this, [](auto*) {})};
    return contents_.is_gather() ? Report::OfGather(snapshot, results, prose)
                                 : Report::OfSession(snapshot, Files(), prose);
  }

  Report Reported(const Prose& prose = {}) { return TryReport(prose).value(); }

  std::string Written(Format format, const Prose& prose = {}) {
    return Reported(prose).Render(format, kId, kNow).value();
  }

  // As if the author had had `recorded` signed, honestly or not.
  Verdict Verified(const ReportFile& file, const std::string& recorded) {
    v1::Statement statement =
        StatementAbout("report", Sha256Hex(recorded), evidence::kReportPredicate);
    v1::ReportReceipt& receipt = *statement.mutable_predicate()->mutable_report();
    receipt.set_id(kId);
    receipt.set_format(NameOf(file.format));
    receipt.set_signed_at(kNow);
    *receipt.mutable_contents() = contents_;
    return VerifyAgainstEvidence(file, {.statement = statement}, *this, Files().DataReader())
        .value();
  }

  // Each as "KIND" or "KIND REF". By default the file is signed, so only its content can give it
  // away.
  Strings Problems(const std::string& content, const std::string& recorded = "") {
    const absl::StatusOr<ReportFile> file = ReportFile::Parse(content);
    if (!file.ok()) return {"no report"};
    Strings kinds;
    for (const Problem& problem : Verified(*file, recorded.empty() ? content : recorded).problems) {
      kinds.push_back(problem.ref == 0 ? problem.kind
                                       : absl::StrCat(problem.kind, " ", problem.ref));
    }
    return kinds;
  }

  Scratch output;
  std::map<std::string, std::string> records;  // By run.
  std::map<std::string, std::string> bodies;
  std::vector<v1::GatherResult> results;

 private:
  // Whoever calls the verifier checks the signature.
  static std::string EnvelopeOf(const v1::Statement& statement) {
    v1::Envelope envelope;
    envelope.set_payload_type(evidence::kPayloadType);
    envelope.set_payload(ToJsonText(statement).value());
    envelope.add_signatures()->set_keyid(Sha256Hex("key"));
    return ToJsonText(envelope).value();
  }

  SessionFiles Files() const { return SessionFiles(Open(output.path(), O_PATH)); }

  std::string Call(int64_t index, const std::string& task, const std::string& tool,
                   audit::Fields fields) {
    fields.insert(fields.end(), {{"task", task},
                                 {"index", index},
                                 {"server", "harbour"},
                                 {"tool", tool},
                                 {"requestSha256", Keep(R"({"port":"north"})")},
                                 {"argsHash", Sha256Hex(task)}});
    return Add("mcp_call", fields);
  }

  absl::StatusOr<std::string> FetchEnvelope(const Run& run) override {
    return envelopes_[run.run()];
  }
  absl::Status FetchRecords(const Run& run,
                            const std::function<absl::Status(absl::string_view)>& take) override {
    return take(records[run.run()]);
  }
  absl::StatusOr<std::string> FetchBody(const Run& /*run*/, Kind /*kind*/,
                                        const std::string& sha256) override {
    if (!bodies.contains(sha256)) return absl::NotFoundError("it has expired");
    return bodies[sha256];
  }

  v1::SessionContents contents_;
  std::map<std::string, std::string> envelopes_;
  audit::Head head_;
  size_t entries_ = 0;
};

}  // namespace sandy::report
