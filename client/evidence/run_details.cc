#include "client/evidence/run_details.h"

#include <map>

#include <nlohmann/json.hpp>

#include "client/evidence/host_source.h"

namespace sandy::evidence {
namespace {

using client::Json;

void CopyTexts(const AuditRecord& record, std::initializer_list<const char*> keys, Json& into) {
  for (const char* key : keys) {
    if (std::string text = record.Text(key); !text.empty()) into[key] = std::move(text);
  }
}

class DetailsReader {
 public:
  DetailsReader(HostSource& source, bool with_replies)
      : source_(source), run_(source.contents().runs(0)), with_replies_(with_replies) {}

  absl::Status AddTo(Json& details) {
    ASSIGN_OR_RETURN(const SignedStatement receipt, source_.ReadReceipt(run_));
    RETURN_IF_ERROR(source_.ForEachRecord(run_, [&](const std::string&, const AuditRecord& record) {
      return Visit(record, details);
    }));
    details["requests"] = std::move(requests_);
    details["evidence"] = std::move(entries_);
    details["signedBy"] = receipt.key_id();
    return absl::OkStatus();
  }

 private:
  absl::Status Visit(const AuditRecord& record, Json& details) {
    const std::string& type = record.type();
    if (type == "request") return AddRequest(record);
    if (type == "response") return AddResponse(record);
    if (type == "mcp_call") return AddToolCall(record);
    if (type == "evidence") {
      CopyTexts(record, {"id", "summary", "dataFile"}, entries_.emplace_back(Json::object()));
    } else if (type == "run_start" || type == "session_start") {
      details["startedAt"] = record.at();
      CopyTexts(record, {"goal", "language", "script", "backend", "grant"}, details);
    } else if (type == "run_end") {
      CopyTexts(record, {"outcome", "detail"}, details);
      details["exitCode"] = record.Number("exitCode");
      return AddCode(record, details);
    }
    return absl::OkStatus();
  }

  absl::Status AddRequest(const AuditRecord& record) {
    index_by_seq_[record.seq()] = requests_.size();
    Json& item = requests_.emplace_back(Json{{"seq", record.seq()}, {"at", record.at()}});
    CopyTexts(
        record,
        {"action", "about", "account", "region", "context", "decision", "purpose", "approval"},
        item);
    if (record.Text("decision") == "refused") CopyTexts(record, {"reason"}, item);
    return AddBody(record, Source::Kind::kExchange, record.Text("requestSha256"), "request", item);
  }

  absl::Status AddResponse(const AuditRecord& record) {
    const auto found = index_by_seq_.find(record.Number("request"));
    if (found == index_by_seq_.end()) return absl::OkStatus();
    Json& item = requests_[found->second];
    item["status"] = record.Number("status");
    CopyTexts(record, {"errorCode", "error", "replySha256"}, item);
    if (!with_replies_) return absl::OkStatus();
    return AddBody(record, Source::Kind::kExchange, record.Text("replySha256"), "reply", item);
  }

  absl::Status AddToolCall(const AuditRecord& record) {
    Json& item = requests_.emplace_back(Json{{"seq", record.seq()},
                                             {"at", record.at()},
                                             {"action", "tool " + record.Text("tool")},
                                             {"about", record.Text("server")}});
    CopyTexts(record, {"outcome", "error", "approval"}, item);
    RETURN_IF_ERROR(
        AddBody(record, Source::Kind::kInput, record.Text("requestSha256"), "request", item));
    if (!with_replies_) return absl::OkStatus();
    RETURN_IF_ERROR(
        AddBody(record, Source::Kind::kInput, record.Text("replySha256"), "reply", item));
    // A gather has no whole result, only its blocks of text.
    if (item.contains("reply")) return absl::OkStatus();
    for (const std::string& block : record.List("resultHashes")) {
      RETURN_IF_ERROR(AddBody(record, Source::Kind::kInput, block, "reply", item));
    }
    return absl::OkStatus();
  }

  absl::Status AddCode(const AuditRecord& end, Json& details) {
    const absl::StatusOr<v1::RunInputs> inputs = source_.ReadInputs(run_, end.Text("inputsSha256"));
    if (!inputs.ok()) return NoteMissing(end, inputs.status(), "code", details);
    details["args"] = std::vector<std::string>(inputs->args().begin(), inputs->args().end());
    for (const v1::RunInputs::File& file : inputs->files()) {
      Json item = {{"path", file.path()}, {"masked", file.masked()}};
      RETURN_IF_ERROR(AddBody(end, Source::Kind::kInput, file.sha256(), "content", item));
      Json& code = details["code"] = details.value("code", Json::array());
      code.insert(file.path() == inputs->script() ? code.begin() : code.end(), std::move(item));
    }
    return absl::OkStatus();
  }

  // Adds the body to the text under `key`, on a new line if there is one already.
  absl::Status AddBody(const AuditRecord& record, Source::Kind kind, const std::string& sha256,
                       const std::string& key, Json& into) {
    if (sha256.empty() && record.Text("notKept").empty()) return absl::OkStatus();
    const absl::StatusOr<std::string> body = source_.ReadBody(run_, kind, sha256);
    if (!body.ok()) return NoteMissing(record, body.status(), key, into);
    into[key] = into.contains(key) ? into[key].get<std::string>() + "\n" + *body : *body;
    return absl::OkStatus();
  }

  static absl::Status NoteMissing(const AuditRecord& record, const absl::Status& read,
                                  const std::string& key, Json& into) {
    if (!absl::IsNotFound(read)) return read;
    const std::string word = record.Text("notKept");
    into[key + "Missing"] = word.empty() ? Message(read) : ExplainNotKept(word);
    return absl::OkStatus();
  }

  HostSource& source_;
  const Source::Run run_;
  const bool with_replies_;
  Json requests_ = Json::array();
  Json entries_ = Json::array();
  std::map<uint64_t, size_t> index_by_seq_;
};

absl::Status AddOutput(const client::Daemon& daemon, const std::string& id, Json& details) {
  v1::ReadEvidenceRequest request;
  request.set_run_id(id);
  request.set_part(v1::ReadEvidenceRequest::OUTPUT);
  std::map<v1::Output::Stream, std::string> printed;
  v1::SnippetResult snippet;
  const absl::Status read = daemon.ReadEvidence(request, [&](const v1::EvidenceChunk& chunk) {
    printed[chunk.event().output().stream()] += chunk.event().output().data();
    if (chunk.event().has_finished()) snippet = chunk.event().finished().result().snippet();
  });
  if (absl::IsNotFound(read)) {
    details["outputMissing"] = "it is no longer kept, or is not yours to read";
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(read);
  details["stdout"] = printed[v1::Output::STDOUT];
  details["stderr"] = printed[v1::Output::STDERR];
  if (snippet.has_returned()) details["returnValue"] = snippet.returned();
  if (!snippet.error().empty()) details["error"] = snippet.error();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Json> ReadRunDetails(const client::Daemon& daemon, const std::string& id,
                                    bool with_replies) {
  v1::ListReceiptsRequest request;
  request.set_run_id(id);
  ASSIGN_OR_RETURN(const std::unique_ptr<HostSource> source, HostSource::Open(daemon, request));
  const v1::SessionContents& contents = source->contents();
  Json details = {{"id", id}, {"user", contents.user()}, {"session", contents.session()}};
  if (contents.runs(0).receipt_sha256().empty()) {
    details["codeMissing"] = "the run has not ended, so it has no receipt yet";
  } else {
    RETURN_IF_ERROR(DetailsReader(*source, with_replies).AddTo(details));
  }
  if (!contents.is_gather()) RETURN_IF_ERROR(AddOutput(daemon, id, details));
  return details;
}

}  // namespace sandy::evidence
