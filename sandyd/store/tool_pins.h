#pragma once

#include <sys/types.h>

#include <map>
#include <string>

#include "sandyd/store/database.h"

namespace sandy {

// One server of one config of one user.
struct PinScope {
  uid_t uid;
  std::string config;
  std::string server;
};

// The definitions that tools had at first use, or that their user has since accepted. Thread-safe.
class ToolPins {
 public:
  static constexpr int64_t kMaxMibPerUser = 64;

  explicit ToolPins(Database& database) : database_(database) {}

  // Definitions by tool.
  absl::StatusOr<std::map<std::string, std::string>> List(const PinScope& scope);

  // RESOURCE_EXHAUSTED unless the user's pins have room for `bytes` more.
  absl::Status CheckRoom(uid_t owner, size_t bytes);

  // Does nothing if the tool has a pin.
  absl::Status Add(const PinScope& scope, const std::string& tool, const std::string& definition);
  absl::Status Replace(const PinScope& scope, const std::string& tool,
                       const std::string& definition);

 private:
  absl::Status Insert(const std::string& on_conflict, const PinScope& scope,
                      const std::string& tool, const std::string& definition);

  Database& database_;
};

}  // namespace sandy
