#include "sandyd/runs/listing.h"

#include <algorithm>
#include <set>

#include <absl/strings/str_cat.h>

#include "lib/base/time.h"
#include "proto/run_phase.h"

namespace sandy {
namespace {

constexpr uint32_t kDefaultLimit = 100;
constexpr uint32_t kMaxLimit = 1000;

}  // namespace

absl::StatusOr<v1::ListRunsResponse> ListRuns(uid_t owner, const v1::ListRunsRequest& request,
                                              const RunQueue& queue, Store& store) {
  const uint32_t limit = request.limit() == 0 ? kDefaultLimit : request.limit();
  if (limit > kMaxLimit) {
    return absl::OutOfRangeError(absl::StrCat("the limit can be at most ", kMaxLimit));
  }
  if (!std::all_of(request.phases().begin(), request.phases().end(), v1::Run::Phase_IsValid)) {
    return absl::InvalidArgumentError("unknown phase");
  }
  const std::set<int> phases(request.phases().begin(), request.phases().end());
  int64_t since_ms = 0;
  if (const int64_t now = NowMs();
      request.has_finished_within_ms() && std::cmp_less(request.finished_within_ms(), now)) {
    since_ms = now - static_cast<int64_t>(request.finished_within_ms());
  }

  // Read the queue first, so that a run that ends meanwhile is seen twice rather than not at all.
  std::vector<v1::Run> runs = queue.Views(owner);
  std::ranges::reverse(runs);
  ASSIGN_OR_RETURN(Store::Page finished, store.FinishedRuns(owner, phases, since_ms, limit));
  std::set<std::string> finished_ids;
  for (const StoredRun& stored : finished.runs) finished_ids.insert(stored.run.id());
  std::erase_if(runs, [&](const v1::Run& run) {
    return finished_ids.contains(run.id()) || !(phases.empty() || phases.contains(PhaseOf(run)));
  });

  v1::ListRunsResponse response;
  response.set_unfinished(runs.size());
  response.set_total(runs.size() + finished.total);
  for (StoredRun& stored : finished.runs) runs.push_back(std::move(stored.run));
  std::ranges::stable_sort(runs, std::greater(), &v1::Run::created_at_ms);
  runs.resize(std::min<size_t>(runs.size(), limit));
  response.mutable_runs()->Assign(runs.begin(), runs.end());
  return response;
}

}  // namespace sandy
