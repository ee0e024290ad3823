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

Wording WordingOf(PooledSandbox::Role role) {
  if (role == PooledSandbox::Role::kChecker)
    return {"the type checker", "simplify the script's types"};
  return {"the searcher", "try a shorter query"};
}

absl::StatusOr<PooledSandbox> StartWorker(const PoolKey& pool_key, PooledSandbox::Role role) {
  const auto spec = role == PooledSandbox::Role::kChecker ? CheckerSpec : SearcherSpec;
  PooledSandbox resident = {.role = role, .backend = pool_key.worker_backend};
  ASSIGN_OR_RETURN(resident.sandbox,
                   pool_key.worker_backend->Prepare(spec(pool_key.image, pool_key.quota_owner())));
  RETURN_IF_ERROR(resident.sandbox->Claim({}, /*output=*/nullptr));
  return resident;
}

// Appends the worker's pending stderr to `errors`, up to a limit. A crashing compiler prints far
// more than a pipe holds, and cannot exit until all of that is read.
void ReadErrors(const Sandbox& sandbox, std::string& errors) {
  std::array<char, 64 * kKiB> buffer;
  for (int i = 0; i < kErrorReadsPerTurn; ++i) {
    const ssize_t count = read(sandbox.stderr_fd(), buffer.data(), buffer.size());
    if (count <= 0) return;
    errors.append(buffer.data(), std::min<size_t>(count, kErrorBytesKept - errors.size()));
  }
}

absl::Status ExplainFailure(const PooledSandbox& resident, std::string errors) {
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

absl::StatusOr<WorkerRequest> WorkerRequest::Ask(WarmPool& pool, const PoolKey& pool_key,
                                                 PooledSandbox::Role role,
                                                 const google::protobuf::MessageLite& request) {
  if (std::optional<PooledSandbox> idle = pool.Borrow(pool_key, role)) {
    return WorkerRequest(pool, pool_key, request, *std::move(idle), /*is_new=*/false);
  }
  ASSIGN_OR_RETURN(PooledSandbox resident, StartWorker(pool_key, role));
  return WorkerRequest(pool, pool_key, request, std::move(resident), /*is_new=*/true);
}

WorkerRequest::WorkerRequest(WarmPool& pool, const PoolKey& pool_key,
                             const google::protobuf::MessageLite& request, PooledSandbox resident,
                             bool is_new)
    : pool_(pool),
      pool_key_(pool_key),
      request_(request),
      worker_(std::move(resident)),
      is_new_(is_new),
      deadline_(After(kMaxAnswerTime)) {
  // If this fails, the worker has died or is too slow, and Await finds out which.
  worker_.sandbox->program().Send(request_, deadline_).IgnoreError();
}

absl::Status WorkerRequest::Await(google::protobuf::MessageLite& answer,
                                  const KeepWaiting& keep_waiting) && {
  const Channel& channel = worker_.sandbox->program();
  std::string errors;
  const absl::Status waited = AwaitReadable(channel.fd(), [&] {
    ReadErrors(*worker_.sandbox, errors);
    return absl::Now() < deadline_ && keep_waiting();
  });
  if (!waited.ok() && absl::Now() >= deadline_) {
    const auto [name, remedy] = WordingOf(worker_.role);
    return absl::DeadlineExceededError(
        absl::StrCat(name, " took over ", absl::FormatDuration(kMaxAnswerTime), "; ", remedy));
  }
  RETURN_IF_ERROR(waited);
  if (channel.Receive(answer, deadline_).ok()) {
    pool_.Keep(pool_key_, std::move(worker_));
    return absl::OkStatus();
  }
  if (is_new_) return ExplainFailure(worker_, std::move(errors));
  worker_.sandbox.reset();
  ASSIGN_OR_RETURN(PooledSandbox fresh, StartWorker(pool_key_, worker_.role));
  return WorkerRequest(pool_, pool_key_, request_, std::move(fresh), /*is_new=*/true)
      .Await(answer, keep_waiting);
}

}  // namespace sandy
