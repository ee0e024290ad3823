#include "gateway/replay/recorded_replies.h"

#include <cstring>

#include "lib/base/crypto.h"

namespace sandy::gateway {
namespace {

// Requests made in parallel arrive in another order, but not further from their place than this.
constexpr int kMaxCandidates = 512;

std::string KeyOf(const RequestShape& shape) {
  return Sha256Hex(shape.identity + "\n" + shape.outline);
}

}  // namespace

absl::StatusOr<std::unique_ptr<RecordedReplies>> RecordedReplies::Load(UniqueFd file) {
  const off_t size = lseek(file.get(), 0, SEEK_END);
  std::unique_ptr<RecordedReplies> replies(new RecordedReplies(std::move(file)));
  evidence::ReplayFrame sizes;
  for (evidence::ReplaySpan head = {0, sizeof sizes}; head.offset < size;) {
    ASSIGN_OR_RETURN(const std::string bytes, replies->Read(head));
    std::memcpy(&sizes, bytes.data(), sizeof sizes);
    const Frame frame = {{head.end(), sizes.entry_bytes}, sizes.body_bytes};
    head.offset = frame.entry.end() + sizes.body_bytes;
    if (sizes.entry_bytes == 0) continue;
    const size_t index = replies->frames_.size();
    replies->frames_.push_back(frame);
    replies->by_digest_[replies->EntryAt(index).request_sha256()].push_back(index);
  }
  return replies;
}

ReplayEntry RecordedReplies::EntryAt(size_t index) const {
  const absl::StatusOr<std::string> bytes = Read(frames_[index].entry);
  ReplayEntry entry;
  if (!bytes.ok() || !entry.ParseFromString(*bytes)) entry.set_is_missing(true);
  return entry;
}

RecordedReplies::Match RecordedReplies::Take(const std::string& request,
                                             const std::string& sha256) {
  std::optional<size_t> index = FindSame(sha256);
  const bool is_exact = index.has_value();
  if (!index) {
    RequestShape shape = RequestShape::Of(request);
    index = FindSimilar(shape);
    // A request was recorded with no identity if its context could not be used.
    shape.identity.clear();
    if (!index) index = FindSimilar(shape);
  }
  if (!index) return {};
  Frame& frame = frames_[*index];
  frame.is_used = true;
  Match match = {.entry = EntryAt(*index), .body = {frame.entry.end(), frame.body_bytes}};
  if (!match.entry.is_missing()) match.kind = is_exact ? Intent::EXACT : Intent::LOOSE;
  return match;
}

std::optional<size_t> RecordedReplies::FindSame(const std::string& sha256) {
  const auto found = by_digest_.find(sha256);
  if (found == by_digest_.end()) return std::nullopt;
  Queue& queue = found->second;
  while (queue.size() > 1 && frames_[queue.front()].is_used) queue.pop_front();
  return queue.front();
}

std::optional<size_t> RecordedReplies::FindSimilar(const RequestShape& shape) {
  if (!by_shape_) {
    by_shape_.emplace();
    for (size_t index = 0; index < frames_.size(); ++index) {
      (*by_shape_)[KeyOf(RequestShape::Of(EntryAt(index).request()))].push_back(index);
    }
  }
  const auto found = by_shape_->find(KeyOf(shape));
  if (found == by_shape_->end()) return std::nullopt;
  Queue& queue = found->second;
  std::optional<size_t> best;
  size_t best_likeness = 0;
  int left = kMaxCandidates;
  for (auto next = queue.begin(); next != queue.end() && left > 0;) {
    if (frames_[*next].is_used) {
      next = queue.erase(next);
      continue;
    }
    const size_t likeness = shape.Likeness(RequestShape::Of(EntryAt(*next).request()));
    if (!best || likeness > best_likeness) {
      best = *next;
      best_likeness = likeness;
    }
    ++next;
    --left;
  }
  return best;
}

}  // namespace sandy::gateway
