#include <unistd.h>

#include <algorithm>
#include <map>
#include <memory>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "client/approvals/view.h"
#include "client/approvals/waiting.h"
#include "client/common/process.h"
#include "client/import/terminal.h"
#include "lib/base/text.h"
#include "sandyctl/commands.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

using ApprovalDetails = std::vector<v1::ApprovalDetail>;

constexpr absl::Duration kWatchInterruptGrace = absl::Seconds(5);
constexpr uint32_t kLongestWaitSeconds = 24 * 3600;

struct ApprovalFlags {
  std::vector<std::string> ids;
  std::string run;
  bool all = false;
  bool watch = false;
  bool yes = false;
  std::string note;
  std::string reason;
  std::vector<std::string> evidence;
  uint32_t timeout = 0;
};

// JSON may be read on a terminal too, so it has no character outside ASCII either.
std::string AsciiJsonLine(const client::Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, client::Json::error_handler_t::replace) + "\n";
}

template <typename Items>
client::Json ApprovalsJson(const Items& items) {
  client::Json json = client::Json::array();
  for (const auto& item : items) json.push_back(approvals::ToJson(item));
  return json;
}

absl::StatusOr<int> PrintApprovals(const Context& context, const approvals::List& list,
                                   int exit_code = 0) {
  return Finish(context.json ? AsciiJsonLine(ApprovalsJson(list)) : approvals::ListText(list),
                exit_code);
}

absl::StatusOr<approvals::List> ApprovalsOfRun(const Context& context, const std::string& run) {
  v1::ListApprovalsRequest request;
  request.set_run(ToValidUtf8(run));
  ASSIGN_OR_RETURN(const v1::ApprovalList list, context.daemon.ListApprovals(request));
  return list.approvals();
}

// The ids that were named, and then those of --run that `is_wanted` accepts.
absl::StatusOr<std::vector<std::string>> ChooseApprovals(const Context& context,
                                                         const ApprovalFlags& flags,
                                                         bool (*is_wanted)(const v1::Approval&)) {
  if (flags.ids.empty() && flags.run.empty()) {
    return absl::InvalidArgumentError(
        "name an approval by its id, or give --run; `sandyctl approval list` has both");
  }
  std::vector<std::string> ids;
  const auto is_new = [&ids](const std::string& id) { return std::ranges::count(ids, id) == 0; };
  for (const std::string& id : flags.ids) {
    if (is_new(ToValidUtf8(id))) ids.push_back(ToValidUtf8(id));
  }
  if (flags.run.empty()) return ids;
  ASSIGN_OR_RETURN(const approvals::List of_run, ApprovalsOfRun(context, flags.run));
  for (const v1::Approval& approval : of_run) {
    if (is_new(approval.id()) && is_wanted(approval)) ids.push_back(approval.id());
  }
  if (!ids.empty()) return ids;
  return absl::NotFoundError(absl::StrCat("run ", Quote(flags.run),
                                          " has no such request for you; see `sandyctl approval "
                                          "list --all`"));
}

absl::StatusOr<ApprovalDetails> ReadApprovals(const Context& context,
                                              const std::vector<std::string>& ids) {
  ApprovalDetails details;
  for (const std::string& id : ids) {
    ASSIGN_OR_RETURN(details.emplace_back(), context.daemon.GetApproval(id));
  }
  return details;
}

// Shows `details` in full, and names the rest of the first one's run.
absl::StatusOr<std::string> DescribeApprovals(const Context& context,
                                              const ApprovalDetails& details) {
  ASSIGN_OR_RETURN(const approvals::List of_run,
                   ApprovalsOfRun(context, details.front().approval().run()));
  approvals::List others;
  for (const v1::Approval& approval : of_run) {
    const auto is_it = [&](const auto& detail) { return detail.approval().id() == approval.id(); };
    if (std::ranges::none_of(details, is_it)) *others.Add() = approval;
  }
  return approvals::DetailText(details, others);
}

// ---- list and show

absl::Status PrintChanges(const Context& context, const approvals::List& changed) {
  if (changed.empty()) return absl::OkStatus();
  if (!context.json) return Print(approvals::ListText(changed) + "\n");
  for (const v1::Approval& approval : changed) {
    RETURN_IF_ERROR(Print(AsciiJsonLine(approvals::ToJson(approval))));
  }
  return absl::OkStatus();
}

absl::StatusOr<int> WatchApprovals(const Context& context, v1::ListApprovalsRequest request) {
  ASSIGN_OR_RETURN(const auto interrupts, client::Interrupts::Watch(kWatchInterruptGrace));
  bool skips_closed = !request.all() && request.run().empty();
  request.set_all(true);  // To learn how each one ends.
  std::map<std::string, std::string> known;
  absl::Status printed;
  const auto on_list = [&](const approvals::List& list) {
    std::map<std::string, std::string> now;
    approvals::List changed;
    for (const v1::Approval& approval : list) {
      const bool differs =
          (now[approval.id()] = approval.SerializeAsString()) != known[approval.id()];
      if (differs && (!skips_closed || approvals::IsOpen(approval))) *changed.Add() = approval;
    }
    known = std::move(now);
    skips_closed = false;
    printed = PrintChanges(context, changed);
    return !printed.ok();
  };
  RETURN_IF_ERROR(approvals::Follow(context.daemon, std::move(request), absl::InfiniteDuration(),
                                    interrupts->token(), on_list));
  RETURN_IF_ERROR(printed);
  return 0;
}

absl::StatusOr<int> ListApprovals(const Context& context, const ApprovalFlags& flags) {
  v1::ListApprovalsRequest request;
  request.set_run(ToValidUtf8(flags.run));
  request.set_all(flags.all);
  if (flags.watch) return WatchApprovals(context, request);
  ASSIGN_OR_RETURN(const v1::ApprovalList list, context.daemon.ListApprovals(request));
  if (list.approvals().empty() && !context.json) {
    Note(flags.all || !flags.run.empty()
             ? "sandy: there are no such approvals"
             : "sandy: nothing is waiting; --all lists closed ones too");
  }
  return PrintApprovals(context, list.approvals());
}

absl::StatusOr<int> ShowApprovals(const Context& context, const ApprovalFlags& flags) {
  ASSIGN_OR_RETURN(const std::vector<std::string> ids,
                   ChooseApprovals(context, flags, [](const v1::Approval&) { return true; }));
  ASSIGN_OR_RETURN(const ApprovalDetails details, ReadApprovals(context, ids));
  if (context.json) {
    const bool is_one = flags.ids.size() == 1 && flags.run.empty();
    return Finish(AsciiJsonLine(is_one ? approvals::ToJson(details[0]) : ApprovalsJson(details)));
  }
  ASSIGN_OR_RETURN(const std::string text, DescribeApprovals(context, details));
  return Finish(text);
}

// ---- approve and deny

// A step that was sent before must be named, so that approving the rest of a fix does not repeat
// it.
bool AwaitsMyVote(const v1::Approval& approval) {
  if (approval.state() != v1::Approval::PENDING ||
      std::ranges::count(approval.votes(), geteuid(), &v1::Approval::Vote::uid) > 0) {
    return false;
  }
  if (approval.has_earlier()) {
    Note(absl::StrCat("sandy: leaving out ", approval.id(),
                      ", since the same request was sent before; name it to approve it"));
  }
  return !approval.has_earlier();
}

// The requester can change their reason until the first vote.
absl::Status CheckStillAsShown(const Context& context, const ApprovalDetails& shown) {
  for (const v1::ApprovalDetail& detail : shown) {
    const v1::Approval& then = detail.approval();
    ASSIGN_OR_RETURN(const v1::ApprovalDetail now, context.daemon.GetApproval(then.id()));
    if (now.approval().reason() != then.reason() ||
        !std::ranges::equal(now.approval().evidence(), then.evidence())) {
      return absl::PermissionDeniedError(absl::StrCat("nothing was approved: the reason for ",
                                                      then.id(), " has changed; read it again"));
    }
  }
  return absl::OkStatus();
}

// Shows the requests where the question is asked, whatever has become of stdout.
absl::Status ShowAndConfirm(const Context& context, const std::vector<std::string>& ids, bool yes) {
  const importer::Ask ask = importer::AskOnTerminal();
  if (!yes && !ask) {
    return absl::PermissionDeniedError(
        "nothing was approved: there is no terminal on which to ask you. Read the request with "
        "`sandyctl approval show`, and then pass --yes");
  }
  ASSIGN_OR_RETURN(const ApprovalDetails details, ReadApprovals(context, ids));
  ASSIGN_OR_RETURN(const std::string text, DescribeApprovals(context, details));
  RETURN_IF_ERROR(WriteAll(STDERR_FILENO, text + "\n"));
  if (!yes && !importer::Confirm(ask, absl::StrCat("Approve ", absl::StrJoin(ids, ", "), "?"))) {
    return absl::PermissionDeniedError("nothing was approved");
  }
  return CheckStillAsShown(context, details);
}

absl::StatusOr<v1::ApprovalList> CastVote(const Context& context, const ApprovalFlags& flags,
                                          bool approve) {
  ASSIGN_OR_RETURN(const std::vector<std::string> ids,
                   ChooseApprovals(context, flags, approve ? AwaitsMyVote : approvals::IsOpen));
  if (approve && (!flags.yes || !flags.run.empty())) {
    RETURN_IF_ERROR(ShowAndConfirm(context, ids, flags.yes));
  }
  v1::DecideApprovalsRequest request;
  request.mutable_ids()->Assign(ids.begin(), ids.end());
  request.set_approve(approve);
  request.set_note(ToValidUtf8(flags.note));
  return context.daemon.DecideApprovals(request);
}

absl::StatusOr<int> DecideApprovals(const Context& context, const ApprovalFlags& flags,
                                    bool approve) {
  const absl::StatusOr<v1::ApprovalList> decided = CastVote(context, flags, approve);
  // An approval that the caller may not see is refused like any other.
  if (absl::IsNotFound(decided.status())) {
    return WithCode(absl::StatusCode::kPermissionDenied, decided.status());
  }
  RETURN_IF_ERROR(decided.status());
  return PrintApprovals(context, decided->approvals());
}

// ---- explain and wait

absl::StatusOr<int> ExplainApprovals(const Context& context, const ApprovalFlags& flags) {
  v1::ExplainApprovalsRequest request;
  for (const std::string& id : flags.ids) request.add_ids(ToValidUtf8(id));
  for (const std::string& id : flags.evidence) request.add_evidence(ToValidUtf8(id));
  request.set_reason(ToValidUtf8(flags.reason));
  ASSIGN_OR_RETURN(const v1::ApprovalList list, context.daemon.ExplainApprovals(request));
  return PrintApprovals(context, list.approvals());
}

absl::StatusOr<int> WaitForApprovals(const Context& context, const ApprovalFlags& flags) {
  const absl::Duration wait =
      flags.timeout > 0 ? absl::Seconds(flags.timeout) : absl::InfiniteDuration();
  ASSIGN_OR_RETURN(const approvals::List list,
                   approvals::AwaitDecision(context.daemon, flags.ids, wait, /*stop=*/{}));
  Note("sandy: " + approvals::NextStep(list));
  if (!approvals::IsDecided(list)) return PrintApprovals(context, list, 124);
  return PrintApprovals(context, list, std::ranges::any_of(list, approvals::IsRefused) ? 3 : 0);
}

}  // namespace

void AddApprovalCommand(Command& root) {
  const auto flags = std::make_shared<ApprovalFlags>();
  const auto decide = [flags](bool approve) {
    return Behaviour{[flags, approve](const Context& context) {
      return DecideApprovals(context, *flags, approve);
    }};
  };
  Command approval = root.Add(
      "approval", "Read, approve or deny the changes that runs ask for, or wait for yours");
  approval.Add("list", "List the open requests that you made or may decide on, by run")
      .Flag("--all", flags->all, "Closed ones too")
      .Text("--run", "ID", flags->run, "Only this run's, in any state")
      .Flag("--watch", flags->watch, "Keep printing each one that is new or has changed")
      .Does(WithFlags(flags, ListApprovals));
  approval.Add("show", "Show all of a request, with its reason, evidence and diff")
      .Texts("id", "ID", flags->ids, "The approvals")
      .Text("--run", "ID", flags->run, "All of this run's")
      .Does(WithFlags(flags, ShowApprovals));
  approval.Add("approve", "Let another person's request be sent once; exits 3 if that is refused")
      .Texts("id", "ID", flags->ids, "The approvals")
      .Text("--run", "ID", flags->run, "This run's pending ones, unless they were sent before")
      .Flag("--yes", flags->yes, "Do not ask on the terminal")
      .Text("--note", "TEXT", flags->note, "A note for the requester")
      .Does(decide(true));
  approval.Add("deny", "Refuse a request, or take back an approval that has not been used")
      .Texts("id", "ID", flags->ids, "The approvals")
      .Text("--run", "ID", flags->run, "This run's open ones")
      .Text("--note", "TEXT", flags->note, "A note for the requester")
      .Does(decide(false));
  approval.Add("explain", "Tell the approvers why you ask")
      .Texts("id", "ID", flags->ids, "Your pending approvals")
      .RequiredText("--reason", "TEXT", flags->reason, "Why the change is needed")
      .Texts("--evidence", "ID", flags->evidence, "An evidence entry to cite; repeatable")
      .Does(WithFlags(flags, ExplainApprovals));
  approval.Add("wait", "Wait until all are approved; exits 3 as soon as one will not be")
      .Texts("id", "ID", flags->ids, "The approvals")
      .Number("--timeout", kLongestWaitSeconds, flags->timeout, "Exit 124 after this many seconds")
      .Does(WithFlags(flags, WaitForApprovals));
}

}  // namespace sandy::ctl
