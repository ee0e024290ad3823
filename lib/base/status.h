// Errors are absl::Status. The code decides a client's exit status (see
// proto/sandy/v1/sandy.proto), and the message says what failed, why, and what to do.
#pragma once

#include <cerrno>
#include <string>
#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

namespace sandy {

// "<operation>: <strerror>". The code is NOT_FOUND for ENOENT and INTERNAL for all else, because a
// host's EPERM does not mean a policy refusal, and its EINVAL does not mean a bad request.
absl::Status ErrnoError(absl::string_view operation, int error = errno);

// Checks a system call's result. Build `operation` before the call if building it can set errno.
inline absl::Status Sys(long result, absl::string_view operation) {
  return result < 0 ? ErrnoError(operation) : absl::OkStatus();
}

// "<context>: <message>", under the same code. OK stays OK.
absl::Status Annotate(const absl::Status& status, absl::string_view context);

// The same message under another code. OK stays OK.
absl::Status WithCode(absl::StatusCode code, const absl::Status& status);

inline std::string Message(const absl::Status& status) { return std::string(status.message()); }

}  // namespace sandy

#define RETURN_IF_ERROR(expression)                                     \
  do {                                                                  \
    if (absl::Status sandy_status = (expression); !sandy_status.ok()) { \
      return sandy_status;                                              \
    }                                                                   \
  } while (false)

#define SANDY_JOIN_INNER(a, b) a##b
#define SANDY_JOIN(a, b) SANDY_JOIN_INNER(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define SANDY_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                              \
  if (!result.ok()) return std::move(result).status();     \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define ASSIGN_OR_RETURN(target, expression) \
  SANDY_ASSIGN_OR_RETURN(SANDY_JOIN(sandy_result_, __LINE__), target, expression)
