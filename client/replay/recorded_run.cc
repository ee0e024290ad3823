#include "client/replay/recorded_run.h"

#include <map>

#include <absl/strings/str_split.h>
#include <absl/time/time.h>

#include "lib/base/file.h"
#include "lib/base/hosts.h"

namespace sandy::replay {
namespace {

using evidence::AuditRecord;

class RecordReader {
 public:
  explicit RecordReader(RecordedRun& run) : run_(run) {}

  void Add(const AuditRecord& record) {
    const std::string& type = record.type();
    if (type == "run_start") Start(record);
    if (type == "request") Request(record);
    if (type == "response") Response(record);
    if (type == "mcp_call") ToolCall(record);
    if (type == "run_end") End(record);
    if (type == "evidence") {
      run_.claims.push_back({record.Text("id"), record.Text("summary"), record.Text("dataFile"),
                             record.Text("dataSha256")});
    }
  }

 private:
  void Start(const AuditRecord& record) {
    run_.name = record.Text("script");
    if (run_.name.empty())
      run_.name = record.Text("language") == "shell" ? "(command)" : "(snippet)";
    absl::Time at;
    absl::ParseTime(absl::RFC3339_full, record.at(), &at, nullptr);
    run_.started_at_ms = absl::ToUnixMillis(at);
    for (const absl::string_view path :
         absl::StrSplit(record.Text("tools"), ':', absl::SkipEmpty())) {
      run_.tools.push_back(BaseName(path));
    }
  }

  void Request(const AuditRecord& record) {
    if (!record.Text("purpose").empty()) return;  // The gateway made it for itself.
    const bool is_allowed = record.Text("decision") == "allowed";
    const std::string request = record.Text("requestSha256");
    const int64_t port = record.Number("port");
    if (request.empty()) {
      if (is_allowed && port != 0) run_.raw_connection = record.Text("action");
      return;
    }
    // A host whose name held a secret is recorded with a mask.
    if (port != 0 && IsHostName(record.Text("host"))) run_.hosts.emplace(record.Text("host"), port);
    index_by_seq_[record.seq()] = run_.calls.size();
    run_.calls.push_back({.action = record.Text("action"),
                          .request = request,
                          .refusal = is_allowed ? "" : record.Text("reason")});
  }

  void Response(const AuditRecord& record) {
    const auto index = index_by_seq_.extract(record.Number("request"));
    if (index.empty()) return;
    RecordedCall& call = run_.calls[index.mapped()];
    call.error = record.Text("error");
    call.reply_head = record.Text("replyHeadSha256");
    call.reply = record.Text("replySha256");
    call.not_kept = record.Text("notKept");
  }

  void ToolCall(const AuditRecord& record) {
    run_.calls.push_back({.action = "tool " + record.Text("tool"),
                          .error = record.Text("outcome") == "ok" ? "" : record.Text("error"),
                          .reply = record.Text("replySha256"),
                          .not_kept = record.Text("notKept"),
                          .server = record.Text("server"),
                          .tool = record.Text("tool"),
                          .args = record.Text("argsHash"),
                          .error_text = record.Text("errorSha256"),
                          .task = record.Text("task"),
                          .index = record.Number("index"),
                          .blocks = record.List("resultHashes")});
  }

  void End(const AuditRecord& record) {
    run_.outcome = record.Text("outcome");
    run_.duration_ms = record.Number("durationMs");
    run_.inputs = record.Text("inputsSha256");
    run_.clock = record.Text("clockSha256");
    run_.not_kept = record.Text("notKept");
  }

  RecordedRun& run_;
  std::map<uint64_t, size_t> index_by_seq_;
};

}  // namespace

absl::StatusOr<RecordedRun> RecordedRun::Read(evidence::Source& source,
                                              const evidence::Source::Run& run) {
  RecordedRun recorded = {.run = run};
  RecordReader reader(recorded);
  RETURN_IF_ERROR(source.ForEachRecord(run, [&](const std::string&, const AuditRecord& record) {
    reader.Add(record);
    return absl::OkStatus();
  }));
  return recorded;
}

}  // namespace sandy::replay
