#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <boost/asio/posix/stream_descriptor.hpp>

#include "gateway/filters/record_masker.h"
#include "gateway/net/async.h"
#include "lib/base/channel.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

// The gateway's end of its channel to sandyd. Sending only queues, so that neither process can be
// stuck writing while the other is too.
class DaemonLink {
 public:
  using Handler = std::function<absl::Status(const ToGateway&, std::vector<UniqueFd>)>;

  DaemonLink(const Executor& executor, UniqueFd socket);
  ~DaemonLink();

  // Passes on all messages but verdicts until the channel or `handler` fails. ABORTED if it closed.
  Task<absl::Status> Receive(Handler handler);

  void SendReady(const std::string& ca_pem);
  void SendRunClosed(const std::string& run_id);
  void SendCredentialsWanted(const std::string& run_id, const std::string& source);
  void SendTextsMasked(const TextsMasked& answer);
  void SendPreview(Preview preview);
  void SendWebhookCalled(WebhookCalled outcome);
  void SendCredentialsFetched(CredentialsFetched answer);

  RecordMasker& record_masker() { return record_masker_; }

  // These three mask the strings, and make them fit the protocol's bounds. The first two choose the
  // intent's id.
  void Notify(Intent intent);
  Task<Verdict> Ask(Intent intent);
  void Complete(Completion completion);

 private:
  struct PendingIntent {
    explicit PendingIntent(const Executor& executor) : answered(executor) {}
    Signal answered;
    std::optional<Verdict> verdict;
  };

  uint64_t SendIntent(Intent intent);
  void Send(const FromGateway& message);
  void Flush();

  Channel channel_;
  asio::posix::stream_descriptor readiness_;  // Borrows the channel's descriptor.
  std::string send_queue_;
  uint64_t last_id_ = 0;
  std::map<uint64_t, PendingIntent*> pending_;
  RecordMasker record_masker_;
};

}  // namespace sandy::gateway
