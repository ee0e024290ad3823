#pragma once

#include <memory>
#include <optional>
#include <string>

#include "sandyd/gateway/aws/call.h"
#include "sandyd/gateway/origin.h"
#include "sandyd/gateway/run.h"
#include "sandyd/gateway/stream.h"

namespace sandy::gateway {

// One request from a sandbox to AWS, from its parsed head to the end of its answer.
class Exchange {
 public:
  Exchange(Run& run, const std::string& host, const Endpoint& endpoint, Stream& client,
           HttpParser& parser, Origin& origin, const bool& crowded);

  // Whether the client's connection can carry another request afterwards.
  Task<bool> Serve();

 private:
  // Before the verdict. These never touch `origin_`.
  Task<absl::Status> Inspect();
  Intent Describe(const absl::Status& refusal) const;

  // After it.
  Task<absl::Status> ForwardAndReport(uint64_t intent_id, absl::Status inspected);
  Task<absl::Status> Forward();
  Task<absl::Status> SendRequest();
  Task<absl::Status> AwaitResponse();
  Task<absl::Status> RelayError();
  Task<absl::Status> RelayStream();
  Response FailureResponse(const absl::Status& failure) const;

  Task<absl::Status> InviteBody();
  Task<absl::Status> Hold(Stream& from, HttpParser& parser, size_t limit, std::string& body);
  void BeginAnswer();
  Task<absl::Status> Answer(Response response);

  Run& run_;
  const std::string& host_;
  const Endpoint& endpoint_;
  Stream& client_;
  HttpParser& parser_;
  Origin& origin_;
  const bool& crowded_;

  Budget held_bytes_;
  Protocol protocol_;
  Request request_;
  bool body_streams_ = false;
  Call call_;
  std::shared_ptr<const RealKeys> keys_;
  std::optional<HttpParser> response_;
  bool request_sent_ = false;
  bool answer_begun_ = false;
  bool keep_client_ = false;
  Completion completion_;
};

}  // namespace sandy::gateway
