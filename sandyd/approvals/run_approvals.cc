#include "sandyd/approvals/run_approvals.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy {
namespace {

constexpr size_t kMaxApprovalsInResult = 100;

std::string TimeText(int64_t ms) { return FormatTimestamp(absl::FromUnixMillis(ms)); }

std::string WhyStillUnsent(const v1::Approval& approval) {
  if (approval.state() == v1::Approval::DENIED) {
    const v1::Approval::Vote& vote = *approval.votes().rbegin();
    return absl::StrCat(vote.user(), " denied approval ", approval.id(),
                        vote.note().empty() ? "" : ", saying " + Quote(vote.note()),
                        ". The same request cannot be made again before ",
                        TimeText(approval.expires_at_ms()));
  }
  if (approval.state() == v1::Approval::SENT) {
    return absl::StrCat("another run is sending the same request, under approval ", approval.id());
  }
  std::string text = absl::StrCat("it needs another person's approval. Approval ", approval.id(),
                                  " is pending until ", TimeText(approval.expires_at_ms()),
                                  "; once it is approved, run the same code again");
  if (approval.has_earlier()) {
    const v1::Approval::Earlier& earlier = approval.earlier();
    absl::StrAppend(&text, ". The same request ",
                    earlier.state() == v1::Approval::APPLIED ? "was already applied"
                                                             : "may already have been applied",
                    " at ", TimeText(earlier.sent_at_ms()), ", under approval ", earlier.id(),
                    ", so leave this step out unless it must happen again");
  }
  return text;
}

std::string WhyNotResent(const v1::Approval& approval) {
  const std::string used =
      absl::StrCat("this run has already sent it under approval ", approval.id(), ", and ");
  switch (approval.state()) {
    case v1::Approval::APPLIED:
      return absl::StrCat(used, "it was applied (", approval.detail(), ")");
    case v1::Approval::FAILED:
      return absl::StrCat(used, "it failed (", approval.detail(),
                          "). Another run can ask for a new approval");
    case v1::Approval::SENT:
      return used + "the answer has not come yet. The run's result will say how it ended";
    default:
      return absl::StrCat(used, "its outcome is unknown (", approval.detail(),
                          "). Check whether it took effect before you ask again");
  }
}

}  // namespace

RunApprovals::Outcome RunApprovals::Request(const Change& change) {
  using Kind = Approvals::Answer::Kind;
  const std::string unsent = absl::StrCat("Sandy did not send ", change.action);
  const absl::StatusOr<Approvals::Answer> answer = approvals_.Request(requester_, run_, change);
  if (!answer.ok()) return {{false, absl::StrCat(unsent, ": ", answer.status().message())}};
  const auto& [kind, approval] = *answer;
  Note(approval);
  if (kind == Kind::kSend) return {{true, "approval " + approval.id()}, approval.id()};
  const std::string reason = kind == Kind::kAlreadySent
                                 ? absl::StrCat(unsent, " again: ", WhyNotResent(approval))
                                 : absl::StrCat(unsent, ": ", WhyStillUnsent(approval));
  return {{false, reason}, approval.id(), kind == Kind::kNew};
}

absl::Status RunApprovals::Finish(const std::string& id, v1::Approval::State state,
                                  const std::string& detail) {
  ASSIGN_OR_RETURN(v1::Approval approval, approvals_.Finish(id, run_, state, Printable(detail)));
  Note(std::move(approval));
  return absl::OkStatus();
}

void RunApprovals::Note(v1::Approval approval) {
  approval.clear_reason();
  approval.clear_evidence();
  for (v1::Approval::Vote& vote : *approval.mutable_votes()) vote.clear_note();
  const absl::MutexLock lock(&mutex_);
  const auto known = std::ranges::find(met_, approval.id(), &v1::Approval::id);
  if (known != met_.end()) {
    *known = std::move(approval);
  } else if (met_.size() < kMaxApprovalsInResult) {
    met_.push_back(std::move(approval));
  }
}

std::vector<v1::Approval> RunApprovals::met() const {
  const absl::MutexLock lock(&mutex_);
  return met_;
}

std::optional<v1::Approval> RunApprovals::Find(const std::string& id) const {
  const absl::MutexLock lock(&mutex_);
  const auto known = std::ranges::find(met_, id, &v1::Approval::id);
  return known != met_.end() ? std::optional(*known) : std::nullopt;
}

}  // namespace sandy
