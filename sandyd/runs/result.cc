#include "sandyd/runs/result.h"

#include <absl/strings/ascii.h>

#include "lib/base/text.h"

namespace sandy {
namespace {

using Result = v1::RunResult;

int ExitCode(Result::Outcome outcome) {
  switch (outcome) {
    case Result::OK:
      return 0;
    case Result::BAD_REQUEST:
      return 2;
    case Result::REFUSED:
      return 3;
    case Result::NO_BOUNDARY:
      return 4;
    case Result::TIMEOUT:
      return 124;
    case Result::OUT_OF_MEMORY:
    case Result::KILLED:
    case Result::CANCELLED:
    case Result::LIMIT_EXCEEDED:
    case Result::INTERRUPTED:
      return 137;
    default:
      return 1;
  }
}

}  // namespace

Result MakeResult(Result::Outcome outcome, absl::string_view detail) {
  Result result;
  result.set_outcome(outcome);
  result.set_exit_code(ExitCode(outcome));
  result.set_detail(ToValidUtf8(detail));
  return result;
}

Result ResultOfExit(int exit_code) {
  Result result = MakeResult(exit_code == 0 ? Result::OK : Result::SCRIPT_ERROR, "");
  result.set_exit_code(exit_code);
  return result;
}

Result ResultOfError(const absl::Status& error) {
  const Result::Outcome outcome = absl::IsInvalidArgument(error)    ? Result::BAD_REQUEST
                                  : absl::IsPermissionDenied(error) ? Result::REFUSED
                                  : absl::IsUnavailable(error)      ? Result::NO_BOUNDARY
                                                                    : Result::FAILED;
  return MakeResult(outcome, error.message());
}

std::string OutcomeName(Result::Outcome outcome) {
  return absl::AsciiStrToLower(Result::Outcome_Name(outcome));
}

}  // namespace sandy
