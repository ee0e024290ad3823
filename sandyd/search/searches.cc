#include "sandyd/search/searches.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "sandy/internal/search.pb.h"
#include "sandyd/pool/worker.h"
#include "sandyd/search/verdict.h"

namespace sandy {
namespace {

constexpr size_t kMaxTextBytes = 500;
constexpr int kMaxListEntries = 50;
constexpr size_t kScriptBytesSearched = 4 * kKiB;
constexpr int kMaxHostedTools = 1000;
constexpr size_t kMaxHostedToolBytes = 1 * kMiB;

absl::Status CheckHostedTools(const v1::SearchRequest& request) {
  size_t bytes = 0;
  for (const v1::SearchableTool& tool : request.hosted_tools()) {
    bytes += tool.server().size() + tool.name().size() + tool.definition().size();
  }
  if (request.hosted_tools_size() <= kMaxHostedTools && bytes <= kMaxHostedToolBytes) {
    return absl::OkStatus();
  }
  return absl::OutOfRangeError(
      absl::StrCat("a search covers at most ", kMaxHostedTools, " hosted tools, of 1 MiB in all"));
}

absl::Status CheckLimits(const v1::SearchRequest& request) {
  const auto too_long = [](const std::string& text) { return text.size() > kMaxTextBytes; };
  const auto too_many = [&](const auto& list) {
    return list.size() > kMaxListEntries || std::any_of(list.begin(), list.end(), too_long);
  };
  if (too_long(request.query()) || too_long(request.document_type()) ||
      too_long(request.category()) || too_long(request.library()) ||
      too_many(request.exclude_categories()) || too_many(request.exclude_libraries())) {
    return absl::OutOfRangeError(absl::StrCat("a query or filter has at most ", kMaxTextBytes,
                                              " bytes, and a list at most ", kMaxListEntries,
                                              " entries"));
  }
  if (request.limit() > kMaxSearchHits || request.offset() > kMaxSearchOffset) {
    return absl::OutOfRangeError(absl::StrCat("limit can be at most ", kMaxSearchHits,
                                              ", and offset at most ", kMaxSearchOffset));
  }
  return CheckHostedTools(request);
}

}  // namespace

absl::StatusOr<v1::SearchResponse> Searches::Search(uid_t uid, const v1::Grant& grant,
                                                    const v1::SearchRequest& request,
                                                    const KeepWaiting& keep_waiting) {
  RETURN_IF_ERROR(CheckLimits(request));
  const absl::MutexLock turn(&TurnOf(uid));
  if (!keep_waiting()) return absl::CancelledError("the caller left");
  // The searcher runs no user code, so the grant's choice of back end does not apply.
  PoolKey pool_key = {uid, grant};
  ASSIGN_OR_RETURN(pool_key.image, images_.Acquire());
  ASSIGN_OR_RETURN(pool_key.worker_backend, backends_.Get(v1::NATIVE));
  ASSIGN_OR_RETURN(const auto aws_table, images_.AwsTable(*pool_key.image));

  search::Query query;
  *query.mutable_request() = request;
  query.mutable_request()->DiscardUnknownFields();
  ASSIGN_OR_RETURN(const auto scripts, cache_.List(uid, kScriptBytesSearched));
  query.mutable_scripts()->Assign(scripts.begin(), scripts.end());

  ASSIGN_OR_RETURN(WorkerRequest question,
                   WorkerRequest::Ask(pool_, pool_key, PooledSandbox::Role::kSearcher, query));
  search::Answer answer;
  RETURN_IF_ERROR(std::move(question).Await(answer, keep_waiting));
  if (!answer.problem().empty()) return absl::InvalidArgumentError(Printable(answer.problem()));
  for (v1::SearchHit& hit : *answer.mutable_response()->mutable_hits()) {
    const policy::Decision decision = DecideHit(hit, grant, *aws_table);
    hit.set_allowed(decision.allowed);
    hit.set_needs_approval(decision.needs_approval);
    // A brief hit has no example, and omits the reason for a refusal too.
    const bool brief = hit.example().empty();
    if (decision.allowed || !brief) hit.set_reason(Printable(decision.reason));
    if (brief) hit.clear_action();
  }
  return std::move(*answer.mutable_response());
}

absl::Mutex& Searches::TurnOf(uid_t uid) {
  const absl::MutexLock lock(&mutex_);
  return turns_[uid];
}

}  // namespace sandy
