#include "client/approvals/steps.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::approvals {
namespace {

using v1::Approval;

// These keep the sentences short enough for any client. `approvals` has the rest.
constexpr size_t kMostStepsNamed = 5;
constexpr size_t kMaxStepNameBytes = 100;

constexpr const char* kApplied = "Applied by this run";
constexpr const char* kAppliedEarlier = "Applied by an earlier run, and not sent again";
constexpr const char* kUnknown = "Sent, with an unknown outcome, so check whether it took effect";
constexpr const char* kUnknownEarlier =
    "Sent by an earlier run with an unknown outcome, so check whether it took effect";
constexpr const char* kFailed = "Sent, and rejected by the server";
constexpr const char* kUndelivered = "Approved, but it did not reach the server, so run it again";
constexpr const char* kNotApproved = "Not approved, and not sent";
constexpr const char* kWaiting = "Not sent, and waiting for another person's approval";
constexpr std::array kStandings = {kApplied, kAppliedEarlier, kUnknown,     kUnknownEarlier,
                                   kFailed,  kUndelivered,    kNotApproved, kWaiting};

bool WasAppliedEarlier(const Approval& approval) {
  return approval.earlier().state() == Approval::APPLIED;
}

absl::string_view StandingOf(const Approval& approval) {
  switch (approval.state()) {
    case Approval::APPLIED:
      return kApplied;
    case Approval::SENT:
    case Approval::UNKNOWN:
      return kUnknown;
    case Approval::FAILED:
      return kFailed;
    case Approval::APPROVED:
      return kUndelivered;
    default:
      break;
  }
  if (approval.has_earlier())
    return WasAppliedEarlier(approval) ? kAppliedEarlier : kUnknownEarlier;
  return approval.state() == Approval::PENDING ? kWaiting : kNotApproved;
}

std::string StepName(const Approval& approval) {
  const std::string whole =
      absl::StrCat(approval.action(), approval.resource().empty() ? "" : " ", approval.resource());
  const absl::string_view name = Utf8Prefix(whole, kMaxStepNameBytes);
  const std::string repeat =
      approval.has_earlier()
          ? absl::StrCat(", ", StateName(approval.state()), ", repeats ", approval.earlier().id())
          : "";
  return absl::StrCat(Printable(name), name.size() < whole.size() ? "..." : "", " (", approval.id(),
                      repeat, ")");
}

template <typename Predicate>
std::string IdsWhere(const List& approvals, Predicate is_wanted) {
  std::vector<std::string> ids;
  for (const Approval& approval : approvals) {
    if (is_wanted(approval)) ids.push_back(approval.id());
  }
  return absl::StrJoin(ids, ", ");
}

}  // namespace

std::string StateName(Approval::State state) {
  return absl::AsciiStrToLower(Approval::State_Name(state));
}

bool IsOpen(const Approval& approval) {
  return approval.state() == Approval::PENDING || approval.state() == Approval::APPROVED;
}

bool IsRefused(const Approval& approval) {
  return approval.state() == Approval::DENIED || approval.state() == Approval::EXPIRED ||
         approval.state() == Approval::ENDED;
}

client::Json StepJson(const Approval& approval) {
  client::Json json = {
      {"id", approval.id()}, {"action", approval.action()}, {"state", StateName(approval.state())}};
  if (!approval.resource().empty()) json["resource"] = approval.resource();
  if (!approval.detail().empty()) json["detail"] = approval.detail();
  if (WasAppliedEarlier(approval)) json["alreadyApplied"] = true;
  if (approval.has_earlier()) {
    const Approval::Earlier& earlier = approval.earlier();
    json["earlier"] = {{"id", earlier.id()},
                       {"state", StateName(earlier.state())},
                       {"sentAt", FormatTimestamp(absl::FromUnixMillis(earlier.sent_at_ms()))}};
  }
  return json;
}

std::vector<std::string> RunSentences(const List& met) {
  std::vector<std::string> sentences;
  for (const absl::string_view standing : kStandings) {
    std::vector<std::string> names;
    for (const Approval& approval : met) {
      if (StandingOf(approval) == standing) names.push_back(StepName(approval));
    }
    if (const size_t count = names.size(); count > kMostStepsNamed) {
      names.resize(kMostStepsNamed);
      names.push_back(absl::StrCat("and ", count - kMostStepsNamed, " more"));
    }
    if (!names.empty())
      sentences.push_back(absl::StrCat(standing, ": ", absl::StrJoin(names, "; "), "."));
  }
  const auto any_stands = [&met](absl::string_view standing) {
    return std::ranges::count(met, standing, StandingOf) > 0;
  };
  if (any_stands(kAppliedEarlier)) {
    sentences.emplace_back("Leave out what was applied earlier, unless it must happen again.");
  }
  if (any_stands(kWaiting)) {
    sentences.emplace_back(
        "Give your reason and wait, with sandy_approval or `sandyctl approval explain` and `wait`. "
        "Then run the same code again.");
  }
  return sentences;
}

void AddToResult(const List& met, client::Json& result) {
  if (met.empty()) return;
  for (const Approval& approval : met) result["approvals"].push_back(StepJson(approval));
  result["approvalSummary"] = absl::StrJoin(RunSentences(met), " ");
}

std::string NextStep(const List& approvals) {
  const auto in_state = [&approvals](Approval::State state) {
    return IdsWhere(approvals, [state](const Approval& each) { return each.state() == state; });
  };
  if (const std::string refused = IdsWhere(approvals, IsRefused); !refused.empty()) {
    return absl::StrCat("Not approved: ", refused,
                        ". Running the code again would still send any step that was approved, so "
                        "first decide whether the fix makes sense without these.");
  }
  if (const std::string pending = in_state(Approval::PENDING); !pending.empty()) {
    return absl::StrCat("Still waiting for a decision on ", pending,
                        ". Wait again, and do not run the code yet.");
  }
  if (in_state(Approval::APPROVED).empty()) return "Already sent, so there is nothing to wait for.";
  return "Approved. Run the same code again before it expires: each request is sent once.";
}

}  // namespace sandy::approvals
