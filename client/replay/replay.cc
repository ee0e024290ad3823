#include "client/replay/replay.h"

#include <algorithm>
#include <map>
#include <span>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "client/replay/attempt.h"
#include "client/replay/scratch_session.h"
#include "client/replay/upload.h"

namespace sandy::replay {
namespace {

using Entry = v1::ReplayResult::Entry;
using Status = ClaimResult::Status;

constexpr size_t kShortDigest = 12;
// A run that would not end by itself gets this much longer than it took before.
constexpr absl::Duration kSpareTime = absl::Seconds(10);

bool HasSameText(const RecordedClaim& claim, const Entry& entry) {
  return claim.text == entry.summary();
}

bool IsSame(const RecordedClaim& claim, const Entry& entry) {
  return HasSameText(claim, entry) && claim.data_sha256 == entry.data_sha256();
}

// For each claim, the entry of the replay that stands for it, or null. Equal ones are paired first,
// as parallel code may make its claims in another order.
std::vector<const Entry*> Pair(std::span<const ClaimResult> claims,
                               const v1::ReplayResult& result) {
  using Test = bool (*)(const RecordedClaim&, const Entry&);
  const Test has_same_file = [](const RecordedClaim& claim, const Entry& entry) {
    return !claim.data_file.empty() && claim.data_file == entry.data_file();
  };
  const Test is_any = [](const RecordedClaim&, const Entry&) { return true; };
  std::vector<const Entry*> left;
  for (const Entry& entry : result.evidence()) left.push_back(&entry);
  std::vector<const Entry*> paired(claims.size());
  for (const Test fits : {&IsSame, &HasSameText, has_same_file, is_any}) {
    for (size_t i = 0; i < claims.size(); ++i) {
      if (paired[i] != nullptr) continue;
      const auto found =
          std::ranges::find_if(left, [&](const Entry* one) { return fits(claims[i].claim, *one); });
      if (found == left.end()) continue;
      paired[i] = *found;
      left.erase(found);
    }
  }
  return paired;
}

std::vector<std::string> Differences(const RecordedClaim& claim, const Entry* entry,
                                     const Attempt& attempt) {
  const auto digest = [](const std::string& sha256) {
    return sha256.empty() ? "none" : sha256.substr(0, kShortDigest);
  };
  std::vector<std::string> lines;
  if (entry == nullptr) lines.emplace_back("the replay did not make this claim");
  if (entry != nullptr && !HasSameText(claim, *entry)) {
    lines.push_back("the replay says: " + entry->summary());
  }
  if (entry != nullptr && claim.data_sha256 != entry->data_sha256()) {
    lines.push_back(absl::StrCat("the SHA-256 of the data file ", claim.data_file, " is ",
                                 digest(entry->data_sha256()), ", and was ",
                                 digest(claim.data_sha256)));
  }
  if (!attempt.ending.empty()) lines.push_back(attempt.ending);
  if (attempt.result.unanswered() > 0) {
    lines.push_back("the recording has no reply to " +
                    absl::StrJoin(attempt.result.unanswered_actions(), ", "));
  }
  return lines;
}

class SessionReplay {
 public:
  SessionReplay(const client::Daemon& daemon, evidence::Source& source, const Options& options)
      : daemon_(daemon), source_(source), options_(options) {}

  absl::StatusOr<Outcome> Run() && {
    RETURN_IF_ERROR(ListClaims());
    if (steps_.empty()) return std::move(outcome_);
    ASSIGN_OR_RETURN(access_, daemon_.GetAccess());
    RETURN_IF_ERROR(Pass(Replies::kRecorded));
    if (outcome_.Count(Status::kReproduced) + outcome_.Count(Status::kDiffers) > 0) {
      RETURN_IF_ERROR(Pass(Replies::kWithheld));
    }
    return std::move(outcome_);
  }

 private:
  struct Step {
    evidence::Source::Run run;
    size_t first_claim;
    size_t claims;
    absl::Duration elapsed;  // With the recorded replies.
  };

  // Only one run's calls are held at a time, so each pass reads the records again.
  absl::Status ListClaims() {
    std::map<std::string, std::string> withdrawals;
    for (const auto& one : source_.contents().withdrawals()) withdrawals[one.id()] = one.reason();
    size_t needed = 0;
    for (const evidence::Source::Run& run : source_.contents().runs()) {
      if (run.receipt_sha256().empty()) continue;
      ASSIGN_OR_RETURN(const RecordedRun recorded, RecordedRun::Read(source_, run));
      // Its code never started, so it claimed nothing and wrote no file.
      if (recorded.claims.empty() &&
          (recorded.inputs.empty() || recorded.outcome == "type_error")) {
        continue;
      }
      steps_.push_back({run, outcome_.claims.size(), recorded.claims.size(), {}});
      for (const RecordedClaim& claim : recorded.claims) {
        ClaimResult& result =
            outcome_.claims.emplace_back(ClaimResult{claim, run.run(), recorded.name});
        if (const auto found = withdrawals.find(claim.id); found != withdrawals.end()) {
          result.status = Status::kWithdrawn;
          result.details = {found->second};
        } else {
          needed = steps_.size();
        }
      }
    }
    steps_.resize(needed);  // No claim that counts can rest on a later run.
    return absl::OkStatus();
  }

  absl::Status Pass(Replies replies) {
    return WithScratchSession(daemon_, [&](const client::Session& session) {
      const Stage stage = {daemon_, source_, access_, session, options_.cancel};
      for (size_t i = 0; i < steps_.size(); ++i) {
        ASSIGN_OR_RETURN(const RecordedRun run, RecordedRun::Read(source_, steps_[i].run));
        options_.on_progress(
            absl::StrCat("run ", i + 1, " of ", steps_.size(), ", ", run.name,
                         replies == Replies::kWithheld ? ", with no replies" : ""));
        RETURN_IF_ERROR(replies == Replies::kRecorded ? Reproduce(stage, run, steps_[i])
                                                      : Withhold(stage, run, steps_[i]));
      }
      return absl::OkStatus();
    });
  }

  std::span<ClaimResult> ClaimsOf(const Step& step) {
    return std::span(outcome_.claims).subspan(step.first_claim, step.claims);
  }

  absl::Status Reproduce(const Stage& stage, const RecordedRun& run, Step& step) {
    const bool ended_itself = run.outcome == "ok" || run.outcome == "script_error";
    const absl::Duration longest =
        ended_itself ? absl::InfiniteDuration() : absl::Milliseconds(run.duration_ms) + kSpareTime;
    ASSIGN_OR_RETURN(const Attempt attempt, AttemptRun(stage, run, Replies::kRecorded, longest));
    step.elapsed = attempt.elapsed;
    ++outcome_.runs;
    outcome_.matched += attempt.result.matched();
    outcome_.matched_loosely += attempt.result.matched_loosely();
    outcome_.unanswered += attempt.result.unanswered();

    const std::span<ClaimResult> claims = ClaimsOf(step);
    const std::vector<const Entry*> paired = Pair(claims, attempt.result);
    for (size_t i = 0; i < claims.size(); ++i) {
      if (claims[i].status != Status::kWithdrawn) Judge(paired[i], attempt, claims[i]);
    }
    if (earlier_obstacle_.empty() && !attempt.obstacle.empty()) {
      earlier_obstacle_ = absl::StrCat("it may need the files of an earlier run, ", run.name,
                                       ", which could not be replayed: ", attempt.obstacle);
    }
    return absl::OkStatus();
  }

  void Judge(const Entry* entry, const Attempt& attempt, ClaimResult& result) const {
    if (entry != nullptr && IsSame(result.claim, *entry)) {
      result.status = Status::kReproduced;
    } else if (!attempt.obstacle.empty()) {
      result.details = {attempt.obstacle};
    } else {
      result.details = Differences(result.claim, entry, attempt);
      if (!earlier_obstacle_.empty()) result.details.push_back(earlier_obstacle_);
      if (entry != nullptr || earlier_obstacle_.empty()) result.status = Status::kDiffers;
    }
  }

  absl::Status Withhold(const Stage& stage, const RecordedRun& run, const Step& step) {
    // Code may wait for ever for a reply that does not come.
    ASSIGN_OR_RETURN(const Attempt attempt,
                     AttemptRun(stage, run, Replies::kWithheld, 2 * step.elapsed + kSpareTime));
    const std::span<ClaimResult> claims = ClaimsOf(step);
    const std::vector<const Entry*> paired = Pair(claims, attempt.result);
    for (size_t i = 0; i < claims.size(); ++i) {
      ClaimResult& result = claims[i];
      if (result.status == Status::kReproduced && !attempt.was_carried_out) {
        return absl::AbortedError(
            "the replay with the replies withheld failed, so it is unknown "
            "whether the claims rest on them: " +
            attempt.obstacle);
      }
      if (result.status == Status::kWithdrawn || paired[i] == nullptr) continue;
      using enum ClaimResult::WithoutReplies;
      if (HasSameText(result.claim, *paired[i])) {
        result.without_replies = IsSame(result.claim, *paired[i]) ? kAll : kText;
      }
    }
    return absl::OkStatus();
  }

  const client::Daemon& daemon_;
  evidence::Source& source_;
  const Options& options_;
  v1::GrantedAccess access_;
  std::vector<Step> steps_;
  std::string earlier_obstacle_;
  Outcome outcome_;
};

// A gather runs no code. Each of its claims is a block of a tool's result, and so is reproduced if
// the recording has the text whose digest was signed.
absl::Status AddGathered(evidence::Source& source, const evidence::Source::Run& run,
                         Outcome& outcome) {
  ASSIGN_OR_RETURN(RecordedRun recorded, RecordedRun::Read(source, run));
  std::ranges::stable_sort(recorded.calls, {}, &RecordedCall::index);
  for (const RecordedCall& call : recorded.calls) {
    for (const std::string& block : call.blocks) {
      const auto text = source.ReadBody(run, evidence::Source::Kind::kInput, block);
      if (!absl::IsNotFound(text.status())) RETURN_IF_ERROR(text.status());
      ClaimResult& result = outcome.claims.emplace_back(
          ClaimResult{.claim = {.id = call.task, .text = text.value_or("")},
                      .run = run.run(),
                      .source = absl::StrCat(call.server, "/", call.tool)});
      if (text.ok()) {
        result.status = Status::kReproduced;
      } else {
        result.details = {"the result is missing: " + WhyMissing(call.not_kept, text.status())};
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

size_t Outcome::Count(ClaimResult::Status status) const {
  return std::ranges::count(claims, status, &ClaimResult::status);
}

bool Outcome::AllReproduced() const {
  return Count(Status::kReproduced) + Count(Status::kWithdrawn) == claims.size();
}

absl::StatusOr<Outcome> Replay(const client::Daemon& daemon, evidence::Source& source,
                               const Options& options) {
  if (!source.contents().is_gather()) return SessionReplay(daemon, source, options).Run();
  Outcome outcome;
  for (const evidence::Source::Run& run : source.contents().runs()) {
    RETURN_IF_ERROR(AddGathered(source, run, outcome));
  }
  return outcome;
}

}  // namespace sandy::replay
