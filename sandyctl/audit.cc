#include <array>
#include <memory>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "lib/base/text.h"
#include "sandyctl/commands.h"
#include "sandyctl/format.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

using client::Json;

constexpr uint32_t kMaxLimit = 10'000;
constexpr size_t kShortHash = 12;

// The members of a record that have a column, in order.
constexpr std::array kColumns = {"seq", "at", "user", "session", "run", "type"};
// Those that only --json shows.
constexpr std::array kOmitted = {"uid", "prev", "hash"};

struct Flags {
  bool all = false;
  std::string user;
  std::string session;
  std::string run;
  uint32_t limit = 0;
};

// A damaged line is shown, and not skipped: it is what an investigator most needs to see.
Json ParseRecord(const std::string& line) {
  Json record = client::ParseJson(line);
  return record.is_object() ? record : Json{{"unreadable", line}};
}

// Text that could pass for further fields is quoted.
std::string Word(const Json& value) {
  if (!value.is_string()) return client::DumpJson(value);
  const auto& text = value.get_ref<const std::string&>();
  const bool plain = !text.empty() && text.find_first_of(" \"=") == std::string::npos;
  return plain ? text : client::DumpJson(value);
}

// A request's record in few words: the decision first, and nothing that is empty or said already.
Json Abridge(Json data) {
  const auto text = [&data](const char* key) { return client::StringMember(data, key); };
  const bool allowed = text("decision") == "allowed";
  // The host of an allowed request to AWS or a cluster follows from its other fields.
  const bool host_is_known = absl::StrContains(text("action"), text("host")) ||
                             (allowed && !(text("server").empty() && text("region").empty()));
  if (absl::StartsWith(text("action"), text("method") + " ")) data.erase("method");
  if (absl::EndsWith(text("action"), text("path")) || text("path") == "/") data.erase("path");
  if (host_is_known) data.erase("host");
  if (data.contains("port") && data["port"] == 443) data.erase("port");

  Json brief = {{"decision", text("decision")}};
  for (const auto& field : data.items()) {
    const bool blank = field.value().is_string() && text(field.key().c_str()).empty();
    if (!blank) brief[field.key()] = field.value();
  }
  return brief;
}

Row ToRow(Json record) {
  if (record.contains("data") && record["data"].contains("decision")) {
    record["data"] = Abridge(record["data"]);
  }
  // Every record of a run has its script's hash; once is enough to read.
  if (client::StringMember(record, "type") != "run_start") record.erase("scriptSha256");
  for (const char* key : kOmitted) record.erase(key);
  Row row;
  for (const char* key : kColumns) {
    row.push_back(record.contains(key) ? Word(record[key]) : "");
    record.erase(key);
  }
  std::vector<std::string> details;
  const auto add = [&details](const Json& fields) {
    for (const auto& field : fields.items()) {
      const bool is_hash = field.key() == "image" || absl::EndsWith(field.key(), "Sha256");
      details.push_back(
          absl::StrCat(field.key(), "=",
                       Word(field.value()).substr(0, is_hash ? kShortHash : std::string::npos)));
    }
  };
  if (record.contains("data") && record["data"].is_object()) {
    add(record["data"]);
    record.erase("data");
  }
  add(record);
  row.push_back(absl::StrJoin(details, " "));
  return row;
}

absl::StatusOr<int> ListAsTable(const Context& context, const v1::ListAuditRequest& request) {
  std::vector<Row> rows = {{"SEQ", "TIME", "USER", "SESSION", "RUN", "TYPE", "DETAILS"}};
  const auto collect = [&rows](const v1::AuditRecords& records) {
    for (const std::string& line : records.lines()) rows.push_back(ToRow(ParseRecord(line)));
  };
  RETURN_IF_ERROR(context.daemon.ListAudit(request, collect, {}));
  return Finish(FormatTable(std::move(rows)));
}

// Streams, as a log can be larger than memory.
absl::StatusOr<int> ListAsJson(const Context& context, const v1::ListAuditRequest& request) {
  bool started = false;
  absl::Status status;
  std::stop_source hang_up;
  const auto print = [&](const v1::AuditRecords& records) {
    std::string text;
    for (const std::string& line : records.lines()) {
      absl::StrAppend(&text, std::exchange(started, true) ? ",\n" : "[\n",
                      client::DumpJson(ParseRecord(line)));
    }
    status.Update(Print(text));
    if (!status.ok()) hang_up.request_stop();
  };
  status.Update(context.daemon.ListAudit(request, print, hang_up.get_token()));
  if (status.ok()) return Finish(started ? "\n]\n" : "[]\n");
  // The array stays open, so that no reader takes part of the list for the whole.
  return PrintError(status, /*json=*/!started, /*as_run=*/false);
}

absl::StatusOr<int> List(const Context& context, const Flags& flags) {
  v1::ListAuditRequest request;
  request.set_all(flags.all);
  request.set_user(ToValidUtf8(flags.user));
  request.set_session(ToValidUtf8(flags.session));
  request.set_run_id(ToValidUtf8(flags.run));
  request.set_limit(flags.limit);
  return context.json ? ListAsJson(context, request) : ListAsTable(context, request);
}

absl::StatusOr<int> Verify(const Context& context) {
  ASSIGN_OR_RETURN(const v1::AuditVerdict verdict, context.daemon.VerifyAudit());
  const int code = verdict.ok() ? 0 : 1;
  if (context.json) {
    Json json = {{"ok", verdict.ok()}, {"records", verdict.records()}, {"head", verdict.head()}};
    if (!verdict.ok()) json["problem"] = verdict.problem();
    return FinishJson(json, code);
  }
  return Finish(FormatTable({{"chain:", verdict.ok() ? "OK" : "BROKEN: " + verdict.problem()},
                             {"verified:", absl::StrCat(verdict.records(), " records")},
                             {"head:", verdict.head()}}),
                code);
}

}  // namespace

void AddAuditCommand(Command& root) {
  const auto flags = std::make_shared<Flags>();
  Command audit = root.Add("audit", "List or verify the audit log");
  audit.Add("list", "List your audit records, oldest first")
      .Flag("--all", flags->all, "Everyone's (root and operators)")
      .Text("--user", "USER", flags->user, "This user's, by name or uid (root and operators)")
      .Text("--session", "NAME", flags->session, "Only this session's")
      .Text("--run", "ID", flags->run, "Only this run's")
      .Number("--limit", kMaxLimit, flags->limit, "Only the newest N (default: all)")
      .Does({[flags](const Context& context) { return List(context, *flags); }});
  audit.Add("verify", "Check the log's hash chain; exits 1 if it is broken").Does({Verify});
}

}  // namespace sandy::ctl
