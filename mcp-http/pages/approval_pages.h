#pragma once

#include <optional>
#include <string>

#include "client/rpc/daemon.h"
#include "mcp-http/cluster/peers.h"
#include "mcp-http/pages/html.h"
#include "mcp-http/pages/person.h"

namespace sandy::front::pages {

// Lists approvals, shows one, and takes a decision on it. sandyd says who may see and decide. An
// approval lives on its requester's host, which need not be this one. Thread-safe.
class ApprovalPages {
 public:
  ApprovalPages(const client::Daemon& daemon, const Peers& peers)
      : daemon_(daemon), peers_(peers) {}

  // The open approvals of all hosts.
  struct Lists {
    Html waiting;  // For this person's decision. It names any host that did not answer.
    Html others;
  };
  absl::StatusOr<Lists> List(const SignedInRequest& context) const;

  // Each of these sends the response. On failure, that may have begun.
  absl::Status ShowList(const SignedInRequest& context) const;
  // A GET shows the approval, and a POST decides on it.
  absl::Status ServeOne(const SignedInRequest& context, const std::string& id) const;
  // For another host's request to kHostApprovalsPath.
  absl::Status AnswerPeer(const SignedInRequest& context) const;

 private:
  absl::StatusOr<v1::RemoteApprovalsReply> Ask(const SignedInRequest& context,
                                               v1::RemoteApprovalsRequest request) const;
  absl::Status Show(const SignedInRequest& context, const v1::RemoteApprovalsReply& found) const;
  absl::Status Decide(const SignedInRequest& context, const v1::Approval& approval) const;
  // The other host that has this approval, if any.
  absl::StatusOr<std::optional<std::string>> FindHost(const SignedInRequest& context,
                                                      const std::string& id) const;

  const client::Daemon daemon_;
  const Peers& peers_;
};

}  // namespace sandy::front::pages
