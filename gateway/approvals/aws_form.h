#pragma once

#include <string>

#include "gateway/aws/catalog.h"
#include "gateway/http/message.h"
#include "lib/base/status.h"

namespace sandy::gateway {

struct AwsOperation {
  Protocol protocol;
  absl::string_view signing_name;
  absl::string_view name;
};

// As EgressForm in form.h. The request is left unsigned, and with its body decoded.
absl::StatusOr<std::string> AwsForm(const ServerAddress& server, const AwsOperation& operation,
                                    Request& request);

}  // namespace sandy::gateway
