#include "sandyd/pool/worker.h"

#include <algorithm>
#include <array>

#include <absl/strings/str_cat.h>

#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "sandyd/pool/specs.h"

namespace sandy {
namespace {

constexpr absl::Duration kMaxAnswerTime = absl::Seconds(120);
constexpr size_t kErrorBytesKept = 2 * kKiB;
constexpr int kErrorReadsPerTurn = 64;

struct Wording {
  const char* name;
  const char* remedy;
};

Wording WordingOf(Pooled::Role role) {
  if (role == Pooled::Role::kChecker) return {"the type checker", "simplify the script's types"};
  return {"the searcher", "try a shorter query"};
}

absl::StatusOr<Pooled> StartResident(const Tenant& tenant, Pooled::Role role) {
  const auto spec = role == Pooled::Role::kChecker ? CheckerSpec : SearcherSpec;
  Pooled resident = {.role = role, .backend = tenant.resident_backend};
  ASSIGN_OR_RETURN(resident.sandbox,
                   tenant.resident_backend->Prepare(spec(tenant.image, tenant.payer())));
  RETURN_IF_ERROR(resident.sandbox->Claim({}, /*output=*/nullptr));
  return resident;
}

// Adds what has come to `errors`, up to a limit. A crashing compiler prints far more than a pipe
// holds, and cannot exit until all of that is read.
void ReadErrors(const Sandbox& sandbox, std::string& errors) {
  std::array<char, 64 * kKiB> buffer;
  for (int i = 0; i < kErrorReadsPerTurn; ++i) {
    const ssize_t count = read(sandbox.stderr_fd(), buffer.data(), buffer.size());
    if (count <= 0) return;
    errors.append(buffer.data(), std::min<size_t>(count, kErrorBytesKept - errors.size()));
  }
}

absl::Status ExplainFailure(const Pooled& resident, std::string errors) {
  const auto [name, remedy] = WordingOf(resident.role);
  ASSIGN_OR_RETURN(const SandboxExit exit, resident.sandbox->End());
  if (exit.out_of_memory) {
    return absl::InternalError(absl::StrCat(name, " ran out of memory; ", remedy));
  }
  ReadErrors(*resident.sandbox, errors);
  return absl::InternalError(
      absl::StrCat(name, " failed with status ", exit.exit_code, ": ", Printable(errors)));
}

}  // namespace

absl::StatusOr<Question> Question::Ask(WarmPool& pool, const Tenant& tenant, Pooled::Role role,
                                       const google::protobuf::MessageLite& request) {
  if (std::optional<Pooled> idle = pool.Borrow(tenant, role)) {
    return Question(pool, tenant, request, *std::move(idle), /*is_new=*/false);
  }
  ASSIGN_OR_RETURN(Pooled resident, StartResident(tenant, role));
  return Question(pool, tenant, request, std::move(resident), /*is_new=*/true);
}

Question::Question(WarmPool& pool, const Tenant& tenant,
                   const google::protobuf::MessageLite& request, Pooled resident, bool is_new)
    : pool_(pool),
      tenant_(tenant),
      request_(request),
      resident_(std::move(resident)),
      is_new_(is_new),
      deadline_(After(kMaxAnswerTime)) {
  // If this fails the resident has died or is too slow, and Await finds which.
  resident_.sandbox->program().Send(request_, deadline_).IgnoreError();
}

absl::Status Question::Await(google::protobuf::MessageLite& answer,
                             const KeepWaiting& keep_waiting) && {
  const Channel& channel = resident_.sandbox->program();
  std::string errors;
  const absl::Status waited = AwaitReadable(channel.fd(), [&] {
    ReadErrors(*resident_.sandbox, errors);
    return absl::Now() < deadline_ && keep_waiting();
  });
  if (!waited.ok() && absl::Now() >= deadline_) {
    const auto [name, remedy] = WordingOf(resident_.role);
    return absl::DeadlineExceededError(
        absl::StrCat(name, " took over ", absl::FormatDuration(kMaxAnswerTime), "; ", remedy));
  }
  RETURN_IF_ERROR(waited);
  if (channel.Receive(answer, deadline_).ok()) {
    pool_.Keep(tenant_, std::move(resident_));
    return absl::OkStatus();
  }
  if (is_new_) return ExplainFailure(resident_, std::move(errors));
  resident_.sandbox.reset();
  ASSIGN_OR_RETURN(Pooled fresh, StartResident(tenant_, resident_.role));
  return Question(pool_, tenant_, request_, std::move(fresh), /*is_new=*/true)
      .Await(answer, keep_waiting);
}

}  // namespace sandy
