#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "sandy/v1/sandy.pb.h"
#include "sandyd/store/cache_name.h"
#include "sandyd/store/database.h"

namespace sandy {

// Each user's cached scripts. Thread-safe.
class ScriptCache {
 public:
  static constexpr int64_t kMaxScriptsPerUser = 1000;
  static constexpr int64_t kMaxMibPerUser = 32;

  explicit ScriptCache(Database& database) : database_(database) {}

  // RESOURCE_EXHAUSTED if saving a script of this size would exceed the user's limits.
  absl::Status CheckRoom(uid_t owner, const CacheName& name, size_t bytes);

  // Adds or replaces. Gives the entry without its code.
  absl::StatusOr<v1::CachedScript> Save(uid_t owner, const CacheName& name, const std::string& code,
                                        const std::string& description);

  // `name` takes the same forms as in ScriptRequest.
  absl::StatusOr<v1::CachedScript> Find(uid_t owner, const std::string& name);

  // Lists the scripts in order of name, each with at most the first `code_bytes` of its code.
  absl::StatusOr<std::vector<v1::CachedScript>> List(uid_t owner, size_t code_bytes);

  absl::Status Delete(uid_t owner, const v1::CachedScript& script);

 private:
  // The parameters of `clause` start at ?3.
  absl::StatusOr<std::vector<v1::CachedScript>> Select(uid_t owner, size_t code_bytes,
                                                       const std::string& clause,
                                                       const std::vector<Database::Value>& more);

  Database& database_;
  absl::Mutex save_mutex_;  // Keeps two concurrent saves from together exceeding the limits.
};

}  // namespace sandy
