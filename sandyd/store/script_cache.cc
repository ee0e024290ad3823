#include "sandyd/store/script_cache.h"

#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/limits.h"
#include "lib/base/script_name.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy {

absl::Status ScriptCache::CheckRoom(uid_t owner, const CacheName& name, size_t bytes) {
  bool fits = false;
  RETURN_IF_ERROR(database_.Run(
      "SELECT count(*) < ? AND total(size) + ? <= ? FROM scripts WHERE uid = ? AND name != ?",
      {kMaxScriptsPerUser, static_cast<int64_t>(bytes), kMaxMibPerUser * int64_t{kMiB}, owner,
       name.str()},
      [&](const Database::Row& row) { fits = row.Integer(0) != 0; }));
  if (fits) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "your script cache is full: it holds ", kMaxScriptsPerUser, " scripts or ", kMaxMibPerUser,
      " MiB; leave out scriptName, reuse a name, or use `sandyctl cache delete`"));
}

absl::StatusOr<v1::CachedScript> ScriptCache::Save(uid_t owner, const CacheName& name,
                                                   const std::string& code,
                                                   const std::string& description) {
  v1::CachedScript script;
  script.set_name(name.str());
  script.set_description(description);
  script.set_sha256(Sha256Hex(code));
  const absl::MutexLock lock(&save_mutex_);
  RETURN_IF_ERROR(CheckRoom(owner, name, code.size()));
  RETURN_IF_ERROR(database_.Run(
      "INSERT INTO scripts (uid, name, given_name, description, created_at_ms, sha256, size, code) "
      "VALUES (?1, ?2, ?3, ?4, ?5, ?6, length(?7), ?7) ON CONFLICT (uid, name) DO UPDATE SET "
      "given_name = ?3, description = ?4, created_at_ms = iif(sha256 = ?6, created_at_ms, ?5), "
      "sha256 = ?6, size = length(?7), code = ?7 RETURNING created_at_ms",
      {owner, name.str(), name.given(), script.description(), NowMs(), script.sha256(),
       Database::Blob{code}},
      [&](const Database::Row& row) { script.set_created_at_ms(row.Integer(0)); }));
  return script;
}

absl::StatusOr<v1::CachedScript> ScriptCache::Find(uid_t owner, const std::string& name) {
  ASSIGN_OR_RETURN(
      std::vector<v1::CachedScript> found,
      Select(owner, kMaxScriptBytes, "AND (name IN (?3, ?3 || '.ts') OR given_name = ?3)", {name}));
  if (found.empty()) return absl::NotFoundError(ScriptNotFound(name));
  return std::move(found.front());
}

absl::StatusOr<std::vector<v1::CachedScript>> ScriptCache::List(uid_t owner, size_t code_bytes) {
  return Select(owner, code_bytes, "ORDER BY name", {});
}

absl::Status ScriptCache::Delete(uid_t owner, const v1::CachedScript& script) {
  return database_.Run("DELETE FROM scripts WHERE uid = ? AND name = ?", {owner, script.name()});
}

absl::StatusOr<std::vector<v1::CachedScript>> ScriptCache::Select(
    uid_t owner, size_t code_bytes, const std::string& clause,
    const std::vector<Database::Value>& more) {
  std::vector<Database::Value> parameters = {owner, static_cast<int64_t>(code_bytes)};
  parameters.insert(parameters.end(), more.begin(), more.end());
  std::vector<v1::CachedScript> scripts;
  RETURN_IF_ERROR(database_.Run(
      "SELECT name, description, created_at_ms, sha256, iif(?2, substr(code, 1, ?2 + 1), '') "
      "FROM scripts WHERE uid = ?1 " +
          clause,
      parameters, [&](const Database::Row& row) {
        v1::CachedScript& script = scripts.emplace_back();
        script.set_name(row.Bytes(0));
        script.set_description(row.Bytes(1));
        script.set_created_at_ms(row.Integer(2));
        script.set_sha256(row.Bytes(3));
        script.set_code(std::string(Utf8Prefix(row.Bytes(4), code_bytes)));
      }));
  return scripts;
}

}  // namespace sandy
