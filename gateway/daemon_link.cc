#include "gateway/daemon_link.h"

#include <poll.h>
#include <sys/socket.h>

#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "gateway/limits.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy::gateway {
namespace {

constexpr size_t kMaxFrameBytes = 16 * kMiB;

void Bound(std::string* text) {
  *text = std::string(Utf8Prefix(ToValidUtf8(*text), kMaxIntentStringBytes));
}

void Bound(std::initializer_list<std::string*> texts) {
  for (std::string* text : texts) Bound(text);
}

// Truncates the strings to the protocol's limit. This cannot affect a verdict: if it would change a
// field that the verdict depends on, the request has already been refused.
void Bound(Intent& intent) {
  Bound({intent.mutable_host(), intent.mutable_method(), intent.mutable_path(),
         intent.mutable_recorded_host(), intent.mutable_recorded_path(), intent.mutable_refusal()});
  if (intent.has_aws()) {
    AwsCall& call = *intent.mutable_aws();
    Bound({call.mutable_service(), call.mutable_operation(), call.mutable_region(),
           call.mutable_profile(), call.mutable_account_id(), call.mutable_assumed_role_arn(),
           call.mutable_requested_role_arn(), call.mutable_unconfirmed_because()});
  }
  if (intent.has_kubernetes()) {
    KubernetesCall& call = *intent.mutable_kubernetes();
    Bound({call.mutable_verb(), call.mutable_group(), call.mutable_resource(),
           call.mutable_subresource(), call.mutable_namespace_(), call.mutable_name()});
  }
}

}  // namespace

DaemonLink::DaemonLink(const Executor& executor, UniqueFd socket)
    : channel_(std::move(socket), kMaxFrameBytes), readiness_(executor, channel_.fd()) {}

DaemonLink::~DaemonLink() { readiness_.release(); }

Task<absl::Status> DaemonLink::Receive(Handler handler) {
  while (true) {
    boost::system::error_code error;
    co_await readiness_.async_wait(asio::posix::descriptor_base::wait_read,
                                   asio::redirect_error(asio::use_awaitable, error));
    if (error) co_return absl::InternalError("wait for sandyd: " + error.message());
    // A wake-up can be spurious, and Receive would then block the whole event loop.
    if (!WaitFor(channel_.fd(), POLLIN, absl::InfinitePast()).ok()) continue;

    ToGateway message;
    std::vector<UniqueFd> fds;
    CO_RETURN_IF_ERROR(channel_.Receive(message, absl::InfiniteFuture(), &fds));
    if (!message.has_verdict()) {
      CO_RETURN_IF_ERROR(handler(message, std::move(fds)));
    } else if (const auto asked = pending_.extract(message.verdict().id())) {
      asked.mapped()->verdict = message.verdict();
      asked.mapped()->answered.Notify();
    }
  }
}

void DaemonLink::SendReady(const std::string& ca_pem) {
  FromGateway message;
  message.mutable_ready()->set_ca_pem(ca_pem);
  Send(message);
}

void DaemonLink::SendRunClosed(const std::string& run_id) {
  FromGateway message;
  message.mutable_run_closed()->set_run_id(run_id);
  Send(message);
}

void DaemonLink::SendCredentialsWanted(const std::string& run_id, const std::string& source) {
  FromGateway message;
  message.mutable_credentials_wanted()->set_run_id(run_id);
  message.mutable_credentials_wanted()->set_source(source);
  Send(message);
}

void DaemonLink::SendTextsMasked(const TextsMasked& answer) {
  FromGateway message;
  *message.mutable_texts_masked() = answer;
  Send(message);
}

void DaemonLink::SendPreview(Preview preview) {
  Bound(preview.mutable_problem());
  FromGateway message;
  *message.mutable_preview() = std::move(preview);
  Send(message);
}

void DaemonLink::SendWebhookCalled(WebhookCalled outcome) {
  Bound(outcome.mutable_error());
  FromGateway message;
  *message.mutable_webhook_called() = std::move(outcome);
  Send(message);
}

void DaemonLink::SendCredentialsFetched(CredentialsFetched answer) {
  if (answer.has_error()) Bound(answer.mutable_error());
  FromGateway message;
  *message.mutable_credentials_fetched() = std::move(answer);
  Send(message);
}

void DaemonLink::Notify(Intent intent) { SendIntent(std::move(intent)); }

Task<Verdict> DaemonLink::Ask(Intent intent) {
  PendingIntent pending(readiness_.get_executor());
  pending_[SendIntent(std::move(intent))] = &pending;
  while (!pending.verdict) co_await pending.answered.Wait();
  co_return *std::move(pending.verdict);
}

void DaemonLink::Complete(Completion completion) {
  record_masker_.Mask(completion);
  Bound(completion.mutable_error());
  FromGateway message;
  *message.mutable_completion() = std::move(completion);
  Send(message);
}

uint64_t DaemonLink::SendIntent(Intent intent) {
  intent.set_id(++last_id_);
  record_masker_.Mask(intent);
  Bound(intent);
  FromGateway message;
  *message.mutable_intent() = std::move(intent);
  Send(message);
  return last_id_;
}

// The queue is bounded: a connection waits for each verdict, and a run's notices are capped.
void DaemonLink::Send(const FromGateway& message) {
  const bool flushing = !send_queue_.empty();
  send_queue_ += Channel::Frame(message);
  if (!flushing) Flush();
}

void DaemonLink::Flush() {
  const ssize_t sent =
      send(channel_.fd(), send_queue_.data(), send_queue_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent < 0 && errno != EAGAIN && errno != EINTR) {
    channel_.Shutdown();  // Ends Receive, and with it the process.
    return;
  }
  if (sent > 0) send_queue_.erase(0, sent);
  if (send_queue_.empty()) return;
  readiness_.async_wait(asio::posix::descriptor_base::wait_write,
                        [this](const boost::system::error_code& error) {
                          if (!error) Flush();
                        });
}

}  // namespace sandy::gateway
