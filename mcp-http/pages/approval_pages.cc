#include "mcp-http/pages/approval_pages.h"

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "mcp-http/pages/approval_view.h"
#include "mcp-http/pages/layout.h"
#include "mcp-http/pages/paths.h"

namespace sandy::front::pages {
namespace {

v1::RemoteApprovalsRequest ListRequest() {
  v1::RemoteApprovalsRequest request;
  request.mutable_list();
  return request;
}

// The safeguards of `sandyctl approval approve`.
absl::Status CheckReadAsItIs(const SignedInRequest& context, const v1::Approval& approval) {
  if (context.Field("shown") != DigestOfReason(approval)) {
    return absl::FailedPreconditionError("nothing was approved: the reason for " + approval.id() +
                                         " has changed; read it again");
  }
  if (approval.has_earlier() && context.Field("again") != "yes") {
    return absl::FailedPreconditionError(
        "nothing was approved: the same request was sent before, so confirm that it should be "
        "sent again");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ApprovalPages::Lists> ApprovalPages::List(const SignedInRequest& context) const {
  std::vector<v1::RemoteApprovalsReply> replies;
  ASSIGN_OR_RETURN(replies.emplace_back(), Ask(context, ListRequest()));
  Html gaps;
  for (const auto& [host, answer] : peers_.AskOthers(context, kHostApprovalsPath)) {
    v1::RemoteApprovalsReply reply;
    if (answer.ok() && answer->status == 200 && reply.ParseFromString(answer->body)) {
      replies.push_back(std::move(reply));
    } else {
      gaps += Notice(Html::Of(
          "The host $0 did not answer, so any approvals that wait there are not listed.", host));
    }
  }
  // Each with whether it waits for this person, whose uid differs from host to host.
  std::vector<std::pair<const v1::Approval*, bool>> all;
  for (const v1::RemoteApprovalsReply& reply : replies) {
    for (const v1::Approval& approval : reply.list().approvals()) {
      all.emplace_back(&approval, AwaitsVoteOf(reply.uid(), approval));
    }
  }
  std::ranges::stable_sort(all, {}, [](const auto& each) { return each.first->asked_at_ms(); });
  Html waiting;
  Html others;
  for (const auto& [approval, waits] : all) (waits ? waiting : others) += ApprovalItem(*approval);
  return Lists{Html::Of("<h2>Waiting for you</h2>$0$1", gaps,
                        ListOf(waiting, gaps.empty() ? "Nothing waits for your decision."
                                                     : "The other hosts have nothing for you.")),
               Html::Of("<h2>Also open</h2>$0",
                        ListOf(others,
                               "Your own requests, and those that are approved but not "
                               "yet sent, are listed here."))};
}

absl::Status ApprovalPages::ShowList(const SignedInRequest& context) const {
  ASSIGN_OR_RETURN(const Lists lists, List(context));
  context.exchange.Send(
      Page(&context.person, "Approvals", Html::Of("$0$1", lists.waiting, lists.others)));
  return absl::OkStatus();
}

absl::Status ApprovalPages::ServeOne(const SignedInRequest& context, const std::string& id) const {
  v1::RemoteApprovalsRequest request;
  request.mutable_get()->set_id(id);
  const absl::StatusOr<v1::RemoteApprovalsReply> found = Ask(context, request);
  if (absl::IsNotFound(found.status()) && context.request().Header(kForwardedHeader).empty()) {
    ASSIGN_OR_RETURN(const std::optional<std::string> host, FindHost(context, id));
    if (host) return Annotate(peers_.Forward(context, *host, context.body), "the host " + *host);
  }
  RETURN_IF_ERROR(found.status());
  return context.request().method == "POST" ? Decide(context, found->detail().approval())
                                            : Show(context, *found);
}

absl::Status ApprovalPages::AnswerPeer(const SignedInRequest& context) const {
  v1::RemoteApprovalsRequest request = ListRequest();
  if (const std::string id = context.Field("id"); !id.empty()) request.mutable_list()->add_ids(id);
  ASSIGN_OR_RETURN(const v1::RemoteApprovalsReply reply, Ask(context, request));
  context.exchange.Send(
      {200, {{"Content-Type", "application/x-protobuf"}}, reply.SerializeAsString()});
  return absl::OkStatus();
}

absl::StatusOr<v1::RemoteApprovalsReply> ApprovalPages::Ask(
    const SignedInRequest& context, v1::RemoteApprovalsRequest request) const {
  *request.mutable_user() = context.person.user;
  return daemon_.HandleRemoteApprovals(request);
}

absl::Status ApprovalPages::Show(const SignedInRequest& context,
                                 const v1::RemoteApprovalsReply& found) const {
  const v1::Approval& approval = found.detail().approval();
  v1::RemoteApprovalsRequest request;
  request.mutable_list()->set_run(approval.run());
  ASSIGN_OR_RETURN(const v1::RemoteApprovalsReply of_run, Ask(context, request));
  context.exchange.Send(
      Page(&context.person, "Request for approval",
           ApprovalInFull(context.person, found.uid(), found.detail(), of_run.list().approvals())));
  return absl::OkStatus();
}

absl::Status ApprovalPages::Decide(const SignedInRequest& context,
                                   const v1::Approval& approval) const {
  const std::string decision = context.Field("decision");
  if (decision != "approve" && decision != "deny") {
    return absl::InvalidArgumentError("the form says neither to approve nor to deny");
  }
  const bool approves = decision == "approve";
  if (approves) RETURN_IF_ERROR(CheckReadAsItIs(context, approval));
  const std::string note = absl::StrReplaceAll(context.Field("note"), {{"\r\n", "\n"}});
  v1::RemoteApprovalsRequest request;
  request.mutable_decide()->add_ids(approval.id());
  request.mutable_decide()->set_approve(approves);
  request.mutable_decide()->set_note(std::string(absl::StripAsciiWhitespace(note)));
  RETURN_IF_ERROR(Ask(context, request).status());
  context.exchange.Send(Redirect(context.origin + kApprovalPrefix + approval.id()));
  return absl::OkStatus();
}

absl::StatusOr<std::optional<std::string>> ApprovalPages::FindHost(const SignedInRequest& context,
                                                                   const std::string& id) const {
  std::string silent;
  for (const auto& [host, answer] :
       peers_.AskOthers(context, LinkTo(kHostApprovalsPath, {{"id", id}}))) {
    if (answer.ok() && answer->status == 200) return std::optional(host);
    if (!answer.ok() || answer->status != 404) silent = host;
  }
  if (silent.empty()) return std::optional<std::string>();
  return absl::UnavailableError("the host " + silent +
                                " did not answer, and this approval may be there");
}

}  // namespace sandy::front::pages
