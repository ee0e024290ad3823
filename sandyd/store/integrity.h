// Looking for damage in the state database. Damage is DATA_LOSS, with the file and the remedy.
#pragma once

#include <stop_token>

#include "sandyd/store/database.h"

namespace sandy {

// The quick check, of the pages' structure alone.
absl::Status CheckPages(Database& database);

// Also checks the indexes, the runs' records and the cached scripts. It opens its own connection,
// so that it reads the file rather than the cache of `in_use`, and does not block `in_use`.
absl::Status CheckIntegrity(Database& in_use, const std::stop_token& stop);

}  // namespace sandy
