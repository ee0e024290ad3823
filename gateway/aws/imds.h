#pragma once

#include <string>

#include <absl/time/time.h>

#include "gateway/aws/sigv4.h"
#include "gateway/http/http_parser.h"
#include "gateway/http/message.h"

namespace sandy::gateway {

// One run's instance metadata service (version 2 only). It makes and serves the run's placeholder,
// random keys that mean nothing to AWS, and has no access to the real ones.
class Imds {
 public:
  explicit Imds(std::string region);

  const Keys& placeholder() const { return placeholder_; }

  Response Answer(const Head& request, absl::Time now) const;

 private:
  Response IssueToken(const Head& request) const;
  Response Get(absl::string_view path, absl::Time now) const;

  std::string region_;
  std::string token_;
  Keys placeholder_;
};

}  // namespace sandy::gateway
