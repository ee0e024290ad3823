#include "guest/microvm/relay/exports.h"

#include <algorithm>
#include <climits>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "lib/base/file.h"

namespace sandy::vm {
namespace {

bool IsBeneath(const std::string& path, const std::string& folder) {
  return folder.empty() ? !path.empty() : absl::StartsWith(path, folder + "/");
}

}  // namespace

Exports::Exports(UniqueFd root, std::vector<std::string> paths)
    : root_(std::move(root)), paths_(std::move(paths)) {}

Exports::ResolvedPath Exports::Find(uint64_t node, Need need) const {
  const auto found = nodes_.find(node);
  return found != nodes_.end() && found->second.path ? Walk(*found->second.path, need)
                                                     : ResolvedPath();
}

Exports::ResolvedPath Exports::Find(uint64_t parent, absl::string_view name, Need need) const {
  const auto found = nodes_.find(parent);
  const bool is_name = !name.empty() && name != "." && name != ".." &&
                       name.find_first_of(absl::string_view("/\0", 2)) == absl::string_view::npos;
  if (!is_name || found == nodes_.end() || !found->second.path) return {};
  const std::string& folder = *found->second.path;
  return Walk(absl::StrCat(folder, folder.empty() ? "" : "/", name), need);
}

bool Exports::Allows(const std::string& path, Need need) const {
  return std::ranges::any_of(paths_, [&](const std::string& exported) {
    return IsBeneath(path, exported) || (need != Need::kChange && path == exported) ||
           (need == Need::kLook && IsBeneath(exported, path));
  });
}

// One component at a time, because the sandbox's seccomp filter refuses openat2.
Exports::ResolvedPath Exports::Walk(std::string path, Need need) const {
  if (path.size() >= PATH_MAX || !Allows(path, need)) return {};
  constexpr int kFlags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
  UniqueFd folder(openat(root_.get(), ".", kFlags));
  for (const absl::string_view part : absl::StrSplit(DirName(path), '/', absl::SkipEmpty())) {
    folder = UniqueFd(openat(folder.get(), std::string(part).c_str(), kFlags));
  }
  std::string name = path.empty() ? "." : BaseName(path);
  return {std::move(path), std::move(folder), std::move(name)};
}

uint64_t Exports::Remember(const std::string& path) {
  const auto [entry, is_new] = numbers_.try_emplace(path, next_);
  if (is_new) nodes_[next_++].path = path;
  ++nodes_[entry->second].lookup_count;
  return entry->second;
}

void Exports::Forget(uint64_t node, uint64_t times) {
  const auto found = nodes_.find(node);
  if (node == kRoot || found == nodes_.end()) return;
  found->second.lookup_count -= std::min(times, found->second.lookup_count);
  if (found->second.lookup_count > 0) return;
  if (found->second.path) numbers_.erase(*found->second.path);
  nodes_.erase(found);
}

void Exports::NoteRemoval(const std::string& path) {
  if (const auto entry = numbers_.extract(path)) nodes_[entry.mapped()].path.reset();
}

void Exports::NoteRename(const std::string& from, const std::string& to) {
  if (from == to) return;
  std::vector<std::string> moved = {from};
  for (auto next = numbers_.lower_bound(from + "/");
       next != numbers_.end() && IsBeneath(next->first, from); ++next) {
    moved.push_back(next->first);
  }
  for (const std::string& path : moved) {
    const std::string renamed = to + path.substr(from.size());
    NoteRemoval(renamed);
    if (const auto entry = numbers_.extract(path)) {
      nodes_[entry.mapped()].path = renamed;
      numbers_[renamed] = entry.mapped();
    }
  }
}

}  // namespace sandy::vm
