#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "sandy/v1/sandy.pb.h"
#include "sandyd/store/database.h"

namespace sandy {

inline constexpr int64_t kSchemaVersion = 7;

// Opens the state database, and brings it to this version in one transaction. Refuses one that a
// later release wrote.
absl::StatusOr<std::unique_ptr<Database>> OpenStateDatabase(const std::string& path);

// Serializes a run without the parts of its result that can be large, so that listing is cheap.
std::string BriefRecord(v1::Run run);

}  // namespace sandy
