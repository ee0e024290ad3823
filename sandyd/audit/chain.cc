#include "sandyd/audit/chain.h"

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "lib/base/crypto.h"
#include "lib/base/time.h"

namespace sandy::audit {
namespace {

using Json = nlohmann::ordered_json;

std::string HashSuffix(const std::string& hash) {
  return absl::StrCat(R"(,"hash":")", hash, "\"}");
}

// All ASCII, so that the file is safe to show in a terminal.
std::string Dump(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

void Put(Json& object, const char* key, const std::string& value) {
  if (!value.empty()) object[key] = value;
}
template <typename T>
void Put(Json& object, const char* key, const T& value) {
  object[key] = value;
}

}  // namespace

Link Extend(const Head& previous, absl::Time at, const std::string& type, const Subject& subject,
            const Fields& data) {
  Json record = {{"seq", previous.seq + 1},
                 {"at", FormatTimestamp(at)},
                 {"type", type},
                 {"uid", subject.uid},
                 {"user", subject.user}};
  Put(record, "session", subject.session);
  Put(record, "run", subject.run);
  Put(record, "scriptSha256", subject.script_sha256);
  Json& fields = record["data"] = Json::object();
  for (const auto& field : data) {
    std::visit([&](const auto& value) { Put(fields, field.first, value); }, field.second);
  }
  record["prev"] = previous.hash;

  std::string line = Dump(record);
  line.pop_back();  // The closing brace, which HashSuffix puts back.
  const std::string hash = Sha256Hex(line);
  return {line + HashSuffix(hash), {previous.seq + 1, hash}};
}

std::string Escape(const std::string& text) {
  const std::string quoted = Dump(text);
  return quoted.substr(1, quoted.size() - 2);
}

absl::StatusOr<Envelope> ReadIntact(absl::string_view line) {
  const std::optional<Envelope> record = Envelope::Read(line);
  // The bound keeps sums of seqs from wrapping around.
  if (!record || record->seq > INT64_MAX) return absl::DataLossError("it is not an audit record");
  if (Sha256Hex(record->hashed) != record->hash) {
    return absl::DataLossError("it was altered: its hash does not match its content");
  }
  return *record;
}

}  // namespace sandy::audit
