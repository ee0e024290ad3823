#include "client/evidence/record.h"

#include <utility>
#include <variant>

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "client/common/json.h"
#include "lib/base/crypto.h"

namespace sandy::evidence {
namespace {

using client::Json;
using Value = std::variant<std::string, int64_t, std::vector<std::string>>;
using Fields = std::vector<std::pair<std::string, Value>>;

Fields ToFields(const Json& data) {
  Fields fields;
  for (auto member = data.begin(); member != data.end(); ++member) {
    if (member->is_string()) fields.emplace_back(member.key(), member->get<std::string>());
    if (member->is_number_integer()) fields.emplace_back(member.key(), member->get<int64_t>());
    if (!member->is_array()) continue;
    std::vector<std::string> list;
    for (const Json& item : *member) {
      if (item.is_string()) list.push_back(item.get<std::string>());
    }
    fields.emplace_back(member.key(), std::move(list));
  }
  return fields;
}

template <typename T>
T Find(const Fields& fields, absl::string_view key) {
  for (const auto& [name, value] : fields) {
    if (name == key && std::holds_alternative<T>(value)) return std::get<T>(value);
  }
  return {};
}

}  // namespace

struct AuditRecord::Content {
  uint64_t seq;
  uint32_t uid;
  std::string at, type, user, session, run, script_sha256;
  Fields data;
};

absl::StatusOr<AuditRecord> AuditRecord::Parse(const std::string& line) {
  Json json = client::ParseJson(line);
  if (!json.is_object() || !json["seq"].is_number_unsigned() || !json["uid"].is_number_unsigned() ||
      !json["data"].is_object()) {
    return absl::DataLossError("a line of the audit log is no record; run `sandyctl audit verify`");
  }
  const auto text = [&json](const char* key) { return client::StringMember(json, key); };
  const auto seq = json["seq"].get<uint64_t>();
  absl::string_view sealed = line;
  if (!absl::ConsumeSuffix(&sealed, absl::StrCat(R"(,"hash":")", text("hash"), "\"}")) ||
      Sha256Hex(sealed) != text("hash")) {
    return absl::DataLossError(absl::StrCat(
        "audit record ", seq, " does not match its hash; run `sandyctl audit verify`"));
  }
  return AuditRecord(std::make_shared<const Content>(
      Content{seq, json["uid"].get<uint32_t>(), text("at"), text("type"), text("user"),
              text("session"), text("run"), text("scriptSha256"), ToFields(json["data"])}));
}

uint64_t AuditRecord::seq() const { return content_->seq; }
uint32_t AuditRecord::uid() const { return content_->uid; }
const std::string& AuditRecord::at() const { return content_->at; }
const std::string& AuditRecord::type() const { return content_->type; }
const std::string& AuditRecord::user() const { return content_->user; }
const std::string& AuditRecord::session() const { return content_->session; }
const std::string& AuditRecord::run() const { return content_->run; }
const std::string& AuditRecord::script_sha256() const { return content_->script_sha256; }

std::string AuditRecord::Text(absl::string_view key) const {
  return Find<std::string>(content_->data, key);
}

int64_t AuditRecord::Number(absl::string_view key) const {
  return Find<int64_t>(content_->data, key);
}

std::vector<std::string> AuditRecord::List(absl::string_view key) const {
  return Find<std::vector<std::string>>(content_->data, key);
}

}  // namespace sandy::evidence
