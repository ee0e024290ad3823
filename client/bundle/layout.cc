#include "client/bundle/layout.h"

#include <map>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include "client/bundle/zip_format.h"
#include "lib/base/crypto.h"
#include "lib/base/file.h"

namespace sandy::bundle {
namespace {

using BodyKind = evidence::Source::Kind;

constexpr size_t kDataFolderDigits = 12;

// A script chose `path`, so one that cannot be an entry's name gives way to the digest.
std::string NameIn(const std::string& folder, const std::string& path, const std::string& sha256) {
  return folder + (IsEntryName(folder + path) ? path : sha256);
}

// A snippet or a command has no file name, so it gets the extension of its language.
std::string CodePath(const v1::RunInputs& inputs, const v1::RunInputs::File& file) {
  if (!inputs.script().empty()) return file.path();
  if (inputs.language() == "shell") return file.path() + ".sh";
  return file.path() + (inputs.language() == "python" ? ".py" : ".ts");
}

std::string WhyAbsent(const Part& part, const absl::Status& visited) {
  return part.not_kept.empty() ? Message(visited) : evidence::ExplainNotKept(part.not_kept);
}

}  // namespace

std::string ReportName(const v1::ReportReceipt& receipt) {
  return receipt.format() == "html" ? "report.html" : "report.md";
}

std::string RunFolder(const Run& run) { return absl::StrCat("runs/", run.run(), "/"); }
std::string ReceiptName(const Run& run) { return RunFolder(run) + "receipt.json"; }
std::string RecordsName(const Run& run) { return RunFolder(run) + "records.jsonl"; }

// The folder tells apart the contents that one path had at different times.
std::string DataName(const report::CitedFile& file) {
  return NameIn(absl::StrCat(kDataFolder, file.sha256.substr(0, kDataFolderDigits), "/"),
                BaseName(file.path), file.sha256);
}

absl::Status PartWalker::ReadRecords(const Run& run, const LineVisitor& visit) {
  bodies_.clear();
  inputs_sha256_ = clock_sha256_ = inputs_not_kept_ = "";
  return source_.ForEachRecord(run,
                               [&](const std::string& line, const evidence::AuditRecord& record) {
                                 if (record.type() == "run_end") {
                                   inputs_sha256_ = record.Text("inputsSha256");
                                   clock_sha256_ = record.Text("clockSha256");
                                   inputs_not_kept_ = record.Text("notKept");
                                 }
                                 NoteBodies(record);
                                 return visit(line);
                               });
}

void PartWalker::NoteBodies(const evidence::AuditRecord& record) {
  static const std::string of_nothing = Sha256Hex("");
  const bool is_tool = record.type() == "mcp_call";
  if (!is_tool && record.type() != "request" && record.type() != "response") return;
  std::vector<std::string> digests = record.List("resultHashes");
  for (const char* key : {"requestSha256", "replyHeadSha256", "replySha256", "errorSha256"})
    digests.push_back(record.Text(key));
  for (const std::string& sha256 : digests) {
    if (!IsSha256(sha256) || sha256 == of_nothing) continue;
    NamedBody& body = bodies_.emplace_back();
    absl::HexStringToBytes(sha256).copy(body.digest.data(), body.digest.size());
    body.kind = is_tool ? BodyKind::kInput : BodyKind::kExchange;
    body.not_kept = Intern(record.Text("notKept"));
  }
}

absl::Status PartWalker::VisitParts(const Run& run, const PartVisitor& visit) {
  ++inventory_.runs;
  RETURN_IF_ERROR(VisitInputs(run, visit));
  for (; !bodies_.empty(); bodies_.pop_front()) RETURN_IF_ERROR(VisitBody(bodies_.front(), visit));
  return absl::OkStatus();
}

// A body that one run did not keep is asked for again, since another may have.
absl::Status PartWalker::VisitBody(const NamedBody& body, const PartVisitor& visit) {
  const auto [known, is_new] = why_body_is_absent_.try_emplace(body.digest);
  if (!is_new && known->second == nullptr) return absl::OkStatus();
  const std::string sha256 = absl::BytesToHexString({body.digest.data(), body.digest.size()});
  const Part part = {Part::Role::kBody, kBodiesFolder + sha256, sha256, body.kind, *body.not_kept};
  const absl::Status visited = visit(part);
  known->second = absl::IsNotFound(visited) ? Intern(WhyAbsent(part, visited)) : nullptr;
  return absl::IsNotFound(visited) ? absl::OkStatus() : visited;
}

absl::Status PartWalker::VisitInputs(const Run& run, const PartVisitor& visit) {
  const auto part = [&](Part::Role role, const std::string& name, const std::string& sha256) {
    return Part{role, name, sha256, BodyKind::kInput, inputs_not_kept_};
  };
  const std::string folder = RunFolder(run);
  if (!clock_sha256_.empty()) {
    RETURN_IF_ERROR(
        VisitFile(part(Part::Role::kInput, folder + "clock", clock_sha256_), visit).status());
  }
  if (inputs_sha256_.empty()) {
    if (!source_.contents().is_gather())
      inventory_.absent.push_back({folder + "code/", "sandyd has no record of this run's code"});
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(
      const bool has_inputs,
      VisitFile(part(Part::Role::kInput, folder + "inputs.json", inputs_sha256_), visit));
  if (!has_inputs) {
    inventory_.absent.push_back({folder + "code/", inventory_.absent.back().why});
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const v1::RunInputs inputs, source_.ReadInputs(run, inputs_sha256_));
  std::set<std::string> names;
  for (const v1::RunInputs::File& file : inputs.files()) {
    // Each run was given all of scripts/, so repeating that would grow with the square of the runs.
    const bool ran = inputs.script().empty() || file.path() == inputs.script();
    if (!ran && code_so_far_.contains({file.path(), file.sha256()})) continue;
    const std::string name = NameIn(folder + "code/", CodePath(inputs, file), file.sha256());
    if (!names.insert(name).second) continue;
    ASSIGN_OR_RETURN(const bool present,
                     VisitFile(part(Part::Role::kCode, name, file.sha256()), visit));
    if (!present) continue;
    ++inventory_.code_files;
    code_so_far_.emplace(file.path(), file.sha256());
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> PartWalker::VisitFile(const Part& part, const PartVisitor& visit) {
  absl::Status visited = visit(part);
  if (visited.ok()) return true;
  if (!absl::IsNotFound(visited)) return visited;
  inventory_.absent.push_back({part.name, WhyAbsent(part, visited)});
  return false;
}

Inventory PartWalker::Finish() {
  for (const Run& run : source_.contents().runs()) {
    if (run.receipt_sha256().empty())
      inventory_.absent.push_back({RunFolder(run), "it had not ended when the report was written"});
  }
  std::map<std::string, size_t> by_reason;
  for (const auto& [digest, why] : why_body_is_absent_) {
    ++(why == nullptr ? inventory_.bodies : by_reason[*why]);
  }
  std::vector<Absence> bodies;
  bodies.reserve(by_reason.size());
  for (const auto& [why, count] : by_reason) bodies.push_back({kBodiesFolder, why, count});
  inventory_.absent.insert(inventory_.absent.begin(), bodies.begin(), bodies.end());
  return std::move(inventory_);
}

}  // namespace sandy::bundle
