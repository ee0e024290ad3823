#include "lib/base/status.h"

#include <system_error>

namespace sandy {

absl::Status ErrnoError(absl::string_view operation, int error) {
  return {error == ENOENT ? absl::StatusCode::kNotFound : absl::StatusCode::kInternal,
          std::string(operation) + ": " + std::generic_category().message(error)};
}

absl::Status Annotate(const absl::Status& status, absl::string_view context) {
  if (status.ok()) return status;
  return {status.code(), std::string(context) + ": " + Message(status)};
}

absl::Status WithCode(absl::StatusCode code, const absl::Status& status) {
  if (status.ok()) return status;
  return {code, status.message()};
}

}  // namespace sandy
