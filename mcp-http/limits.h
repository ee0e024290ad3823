// How much one caller may ask of the front. sandyd applies the grant's own limits besides.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "lib/base/status.h"
#include "policy/fairness.h"

namespace sandy::front {

// Thread-safe. A refusal is RESOURCE_EXHAUSTED.
class Limits {
 public:
  // Counts a request that proved no identity.
  absl::Status AdmitStranger(const std::string& address);

  // Counts a request of a signed-in user, whose body may have `body_bytes`, as in progress for as
  // long as the result is held.
  using Admission = std::shared_ptr<void>;
  absl::StatusOr<Admission> AdmitUser(const std::string& subject, size_t body_bytes = 0);

 private:
  struct Usage {
    policy::RateLimiter pace;
    size_t in_progress = 0;
    size_t body_bytes = 0;
  };
  using Usages = std::map<std::string, Usage>;

  // Null if the caller is past `per_second`.
  static Usage* Count(Usages& usages, const std::string& caller, uint32_t per_second);

  std::mutex mutex_;
  Usages strangers_;
  Usages users_;
  size_t body_bytes_ = 0;
};

}  // namespace sandy::front
