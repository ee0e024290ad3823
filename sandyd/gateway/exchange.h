#pragma once

#include <memory>
#include <optional>
#include <string>

#include "sandyd/gateway/destination.h"
#include "sandyd/gateway/origin.h"
#include "sandyd/gateway/run.h"
#include "sandyd/gateway/stream.h"

namespace sandy::gateway {

// The arguments must outlive the result.
std::unique_ptr<Destination> NewDestination(Run& run, const Site& site, const Head& head);

// One request from a sandbox, from its parsed head to the end of its answer.
class Exchange {
 public:
  Exchange(Run& run, const Site& site, Stream& client, HttpParser& parser, Origin& origin,
           const bool& crowded);

  // Whether the client's connection can carry another request afterwards.
  Task<bool> Serve();

 private:
  // Before the verdict. These never touch `origin_`.
  Task<absl::Status> Inspect();
  Intent Describe(const absl::Status& refusal) const;

  // After it.
  Task<absl::Status> ForwardAndReport(const Verdict& verdict, absl::Status inspected);
  Task<absl::Status> Forward(const Verdict& verdict);
  void FrameRequest();
  Task<absl::Status> SendRequest();
  Task<absl::Status> RelayResponse();
  Task<absl::Status> AwaitResponse();
  Task<absl::Status> RelayHeld();
  Task<absl::Status> RelayStream(bool screened);
  Headers SafeHeaders(const Headers& reply) const;
  Response FailureResponse(const absl::Status& failure) const;

  Task<absl::Status> InviteBody();
  Task<absl::Status> Hold(Stream& from, HttpParser& parser, size_t limit, std::string& body);
  void BeginAnswer();
  Task<absl::Status> Answer(Response response);

  Run& run_;
  const Server& server_;
  Stream& client_;
  HttpParser& parser_;
  Origin& origin_;
  const bool& crowded_;

  std::unique_ptr<Destination> destination_;
  Budget held_bytes_;
  Request request_;
  bool body_streams_ = false;
  Way way_;
  std::optional<HttpParser> response_;
  bool request_sent_ = false;
  bool answer_begun_ = false;
  bool keep_client_ = false;
  Completion completion_;
};

}  // namespace sandy::gateway
