// The heads of the audit log that `audit verify --heads` is given.
#pragma once

#include <string>
#include <vector>

#include "client/rpc/daemon.h"

namespace sandy::ctl {

struct CheckedHeads {
  v1::VerifyAuditRequest request;  // Has each head as SEQ:HASH, except those with a bad signature.
  size_t signed_count = 0;
  size_t unsigned_count = 0;
  size_t bad_count = 0;
  std::string problem;  // Of the first head that fails.
};

// Reads the heads in `path`, where "-" is stdin, and checks their signatures. With a `key_path`,
// each must be signed by a key in that file. Without one, the keys are sandyd's, and a head may be
// unsigned.
absl::StatusOr<CheckedHeads> CheckHeads(const client::Daemon& daemon, const std::string& path,
                                        const std::string& key_path);

}  // namespace sandy::ctl
