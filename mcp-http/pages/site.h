#pragma once

#include <string>

#include "mcp-http/auth/provider.h"
#include "mcp-http/cluster/homes.h"
#include "mcp-http/limits.h"
#include "mcp-http/pages/approval_pages.h"

namespace sandy::front::pages {

// The pages for people: every request to them passes the checks in Serve. They know a person only
// by the cookie of their own sign-in, so nothing that an agent holds can open one. Thread-safe.
class Site {
 public:
  Site(const client::Daemon& daemon, Provider& provider, Limits& limits, const Peers& peers,
       const HomeHosts& homes)
      : daemon_(daemon),
        provider_(provider),
        limits_(limits),
        homes_(homes),
        approvals_(daemon, peers) {}

  // Whether the policy gives the pages a client and its secret.
  static bool IsOpen(const v1::FrontSettings& settings);

  // `address` is the visitor's, by which those who have not signed in are limited.
  void Serve(const RequestContext& context, const std::string& address) const;

 private:
  absl::StatusOr<http::Response> AnswerStranger(const RequestContext& context,
                                                const std::string& address) const;
  // These send the response. On failure, that may have begun.
  absl::Status ServePerson(const RequestContext& context, const Person& person) const;
  absl::Status Dispatch(const SignedInRequest& context) const;
  absl::Status ShowStart(const SignedInRequest& context) const;

  const client::Daemon daemon_;
  Provider& provider_;
  Limits& limits_;
  const HomeHosts& homes_;
  const ApprovalPages approvals_;
};

}  // namespace sandy::front::pages
