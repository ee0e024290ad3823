#include "sandyd/pool/recent_packages.h"

#include <algorithm>

namespace sandy {
namespace {

constexpr size_t kRunsRemembered = 12;

bool Imports(const std::vector<std::string>& run, const std::string& package) {
  return std::ranges::find(run, package) != run.end();
}

}  // namespace

void RecentPackages::NoteRun(const std::vector<std::string>& imported) {
  if (imported.empty()) return;
  runs_.push_front(imported);
  if (runs_.size() > kRunsRemembered) runs_.pop_back();
}

std::vector<std::string> RecentPackages::Likely(size_t most) const {
  std::vector<std::string> likely;
  bool has_repeated = false;
  for (auto run = runs_.begin(); run != runs_.end(); ++run) {
    for (const std::string& package : *run) {
      if (likely.size() == most || Imports(likely, package)) continue;
      if (!has_repeated || HasComeBackTo(package)) likely.push_back(package);
    }
    has_repeated |= run + 1 != runs_.end() && std::ranges::is_permutation(*run, run[1]);
  }
  return likely;
}

bool RecentPackages::HasComeBackTo(const std::string& package) const {
  const auto has_it = [&package](const auto& run) { return Imports(run, package); };
  const auto last_use = std::ranges::find_if(runs_, has_it);
  const auto gap = std::find_if_not(last_use, runs_.end(), has_it);
  return std::any_of(gap, runs_.end(), has_it);
}

}  // namespace sandy
