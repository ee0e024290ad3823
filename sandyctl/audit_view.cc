#include "sandyctl/audit_view.h"

#include <array>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

namespace sandy::ctl {
namespace {

using client::Json;

constexpr size_t kShortHash = 12;

// The members of a record that have a column, in order.
constexpr std::array kColumns = {"seq", "at", "user", "session", "run", "type"};
// Those that only --json shows.
constexpr std::array kOmitted = {"uid", "prev", "hash"};
constexpr std::array kOmittedData = {"grantSha256",   "inputsSha256",    "clockSha256",
                                     "requestSha256", "replyHeadSha256", "replySha256"};

// Text that could pass for further fields is quoted.
std::string Word(const Json& value) {
  if (!value.is_string()) return client::DumpJson(value);
  const auto& text = value.get_ref<const std::string&>();
  const bool plain = !text.empty() && text.find_first_of(" \"=") == std::string::npos;
  return plain ? text : client::DumpJson(value);
}

// Shortens a request's record: the decision comes first, and empty or redundant fields are dropped.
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

}  // namespace

Json ParseRecord(const std::string& line) {
  Json record = client::ParseJson(line);
  return record.is_object() ? record : Json{{"unreadable", line}};
}

Row AuditColumns() { return {"SEQ", "TIME", "USER", "SESSION", "RUN", "TYPE", "DETAILS"}; }

Row ToRow(Json record) {
  for (const char* key : kOmittedData) {
    if (record.contains("data") && record["data"].is_object()) record["data"].erase(key);
  }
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

}  // namespace sandy::ctl
