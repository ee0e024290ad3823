#include "client/report/gap_list.h"

#include <algorithm>

namespace sandy::report {
namespace {

constexpr size_t kMaxGapsOfFamily = 25;
constexpr size_t kMaxSpecificGaps = 2000;
constexpr size_t kMaxGaps = 3000;
constexpr size_t kMaxWaitingRequests = 20'000;

}  // namespace

void GapList::Generalize(Gap& gap, const std::string& family) {
  if (entries_.size() < kMaxSpecificGaps &&
      ++family_sizes_[{family, gap.error_code}] <= kMaxGapsOfFamily) {
    return;
  }
  gap.target = {family, "(others)"};
  gap.detail = gap.error_code.empty() ? "too many to list" : gap.error_code + ", too many to list";
  if (entries_.size() < kMaxGaps || indexes_.contains(KeyOf(gap))) return;
  gap.target = {"(others)"};
  gap.error_code.clear();
  gap.detail = "too many to list";
}

void GapList::Add(Gap gap, const std::string& family, const std::string& request) {
  if (!indexes_.contains(KeyOf(gap))) Generalize(gap, family);
  const auto [found, is_new] = indexes_.try_emplace(KeyOf(gap), entries_.size());
  const size_t index = found->second;
  if (is_new) {
    gap.is_exploratory = true;
    entries_.push_back({std::move(gap)});
  } else {
    ++entries_[index].gap.count;
  }
  in_this_run_.insert(index);
  const bool can_close =
      !request.empty() && (waiting_.size() < kMaxWaitingRequests || waiting_.contains(request));
  if (!can_close || waiting_[request].insert(index).second) ++entries_[index].open;
}

void GapList::Close(const std::string& request) {
  const auto closed = waiting_.extract(request);
  if (closed.empty()) return;
  for (const size_t index : closed.mapped()) --entries_[index].open;
}

void GapList::EndRun(bool was_exploratory) {
  for (const size_t index : std::exchange(in_this_run_, {})) {
    if (!was_exploratory) entries_[index].gap.is_exploratory = false;
  }
}

void GapList::MoveTo(Facts& facts) && {
  std::map<Target, size_t> last_changes;
  for (size_t i = 0; i < facts.changes.size(); ++i) {
    const Change& change = facts.changes[i];
    last_changes[change.target] = i + 1;
    if (!change.approval) continue;
    const std::string request = RequestOfApproval(change.approval->Text("id"));
    for (const size_t index : waiting_[request]) entries_[index].gap.change = i + 1;
    Close(request);
  }
  for (auto& [gap, open] : entries_) {
    const auto same = last_changes.find(gap.target);
    if (gap.change == 0 && same != last_changes.end()) gap.change = same->second;
    (open > 0 ? facts.gaps : facts.overcome).push_back(std::move(gap));
  }
  std::ranges::stable_partition(facts.gaps, [](const Gap& gap) { return !gap.is_exploratory; });
}

}  // namespace sandy::report
