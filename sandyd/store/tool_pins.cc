#include "sandyd/store/tool_pins.h"

#include <absl/strings/str_cat.h>

#include "lib/base/limits.h"
#include "lib/base/status.h"
#include "lib/base/time.h"

namespace sandy {

absl::StatusOr<std::map<std::string, std::string>> ToolPins::List(const PinScope& scope) {
  std::map<std::string, std::string> pins;
  RETURN_IF_ERROR(database_.Run(
      "SELECT tool, definition FROM tool_pins WHERE uid = ? AND config = ? AND server = ?",
      {scope.uid, scope.config, scope.server},
      [&](const Database::Row& row) { pins[row.Bytes(0)] = row.Bytes(1); }));
  return pins;
}

absl::Status ToolPins::CheckRoom(uid_t owner, size_t bytes) {
  RETURN_IF_ERROR(database_.Run(
      "SELECT coalesce(sum(length(config) + length(definition) + 256), 0) FROM tool_pins "
      "WHERE uid = ?",
      {owner}, [&](const Database::Row& row) { bytes += row.Integer(0); }));
  if (bytes <= kMaxMibPerUser * kMiB) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat("your pinned tools have reached the limit of ",
                                                   kMaxMibPerUser, " MiB for one user"));
}

absl::Status ToolPins::Add(const PinScope& scope, const std::string& tool,
                           const std::string& definition) {
  return Insert("IGNORE", scope, tool, definition);
}

absl::Status ToolPins::Replace(const PinScope& scope, const std::string& tool,
                               const std::string& definition) {
  return Insert("REPLACE", scope, tool, definition);
}

absl::Status ToolPins::Insert(const std::string& on_conflict, const PinScope& scope,
                              const std::string& tool, const std::string& definition) {
  return database_.Run(
      "INSERT OR " + on_conflict + " INTO tool_pins VALUES (?, ?, ?, ?, ?, ?)",
      {scope.uid, scope.config, scope.server, tool, NowMs(), Database::Blob{definition}});
}

}  // namespace sandy
