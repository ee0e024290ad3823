#pragma once

#include <memory>
#include <optional>
#include <string>

#include "gateway/destination.h"
#include "gateway/filters/chain.h"
#include "gateway/net/stream.h"
#include "gateway/run.h"
#include "gateway/upstream_connection.h"
#include "lib/masking/mask_detector.h"

namespace sandy::gateway {

// Starts the error of an exchange that the script gave up on. A replay goes by it.
inline constexpr absl::string_view kAbandoned = "the script stopped reading";

// The arguments must outlive the result.
std::unique_ptr<Destination> NewDestination(Run& run, const AdmittedServer& site, const Head& head);

// One request from a sandbox, from its parsed head to the end of its answer.
class Exchange {
 public:
  Exchange(Run& run, const AdmittedServer& site, Stream& client, HttpParser& parser,
           UpstreamConnection& upstream_connection, const bool& crowded);

  // Whether the client's connection can carry another request afterwards.
  Task<bool> Serve();

 private:
  // Before the verdict. These never touch `upstream_connection_`.
  Task<absl::Status> Inspect();
  Task<absl::Status> ReadShortBody();
  Task<absl::Status> ReadUploadStart();
  void Describe(const absl::Status& refusal);

  // After the verdict.
  Task<absl::Status> ForwardAndReport(absl::Status inspected);
  Task<absl::Status> Forward();
  void FrameRequest();
  absl::Status PlanMasking();
  Task<absl::Status> Send();
  Task<absl::Status> SendRequest();
  absl::Status RefuseAfterVerdict(absl::string_view why);
  Response FailureResponse(const absl::Status& failure) const;

  // For a request that needs approval, in exchange_approval.cc.
  Task<absl::Status> AskWithForm();
  Task<absl::Status> ReadRestOfBody();
  Task<absl::Status> AddForm();
  Task<absl::Status> SendApproved();
  Response LostReplyResponse(const absl::Status& failure) const;

  // In place of all that, for a replay, in exchange_replay.cc.
  Task<bool> ServeReplay();
  Task<absl::Status> ReplayReply(const RecordedReplies::Match& match);
  Task<absl::Status> WriteRecorded(const Response& head, evidence::ReplaySpan body, bool has_body,
                                   bool is_whole);

  // Relaying the reply, in exchange_reply.cc.
  Task<absl::Status> RelayResponse();
  Task<absl::Status> AwaitFinalResponse();
  Task<absl::Status> AwaitResponse();
  Task<absl::Status> RelayHeld();
  Task<absl::Status> RelayStream(bool screened);
  Task<absl::Status> ReadAhead(FilterChain& filters, std::string& body);
  Task<absl::Status> ReadFiltered(FilterChain& filters, std::string& piece);
  absl::StatusOr<FilterChain> FiltersFor(int status, const Headers& headers, bool has_body,
                                         bool screened);

  Task<absl::Status> SendContinue();
  Task<absl::Status> Hold(Stream& from, HttpParser& parser, size_t limit, std::string& body);
  void BeginAnswer();
  Task<absl::Status> Answer(Response response);

  Run& run_;
  const AdmittedServer& site_;
  const ServerAddress& server_;
  Stream& client_;
  HttpParser& parser_;
  UpstreamConnection& upstream_connection_;
  const bool& at_capacity_;

  std::unique_ptr<Destination> destination_;
  MemoryBudget held_bytes_;
  Request request_;
  bool body_streams_ = false;
  masking::MaskDetector masks_;
  Intent intent_;
  std::optional<ExchangeRecorder> recorder_;
  Verdict verdict_;
  std::optional<RangeFetch> range_;
  size_t charged_for_filters_ = 0;
  UpstreamRoute route_;
  std::optional<HttpParser> response_;
  bool invited_ = false;
  bool abandoned_ = false;  // The script closed its connection before the reply had ended.
  bool request_sent_ = false;
  bool answer_begun_ = false;
  bool keep_client_ = false;
  Completion completion_;
};

}  // namespace sandy::gateway
