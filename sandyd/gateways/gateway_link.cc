#include "sandyd/gateways/gateway_link.h"

#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/base/thread.h"
#include "sandyd/gateways/gateway_setup.h"

namespace sandy {
namespace {

constexpr ResourceLimits kGatewayLimits = {
    .memory_bytes = 512 * kMiB, .cpu_percent = 200, .pids = 32};
constexpr size_t kMaxMessageFromGateway = 32 * kKiB;  // Besides what BulkBytesOf counts.
constexpr absl::Duration kGatewayTimeout = absl::Seconds(20);
constexpr absl::Duration kWaitStep = absl::Milliseconds(100);
// This plus the longest run that a grant can allow fits in the three-day lifetime of the gateway's
// CA.
constexpr absl::Duration kMaxAgeForNewRuns = absl::Hours(24);

const std::string& RunIdOf(const gateway::FromGateway& message) {
  if (message.has_intent()) return message.intent().run_id();
  if (message.has_completion()) return message.completion().run_id();
  if (message.has_preview()) return message.preview().run_id();
  if (message.has_credentials_wanted()) return message.credentials_wanted().run_id();
  return message.run_closed().run_id();
}

// The size of the parts that may be long: the text for an approver, and a cluster's certificates.
size_t BulkBytesOf(const gateway::FromGateway& message) {
  return message.intent().form().size() + message.preview().diff().size() +
         (message.has_credentials_fetched() ? message.credentials_fetched().ByteSizeLong() : 0);
}

gateway::WebhookCalled UnansweredWebhook() {
  gateway::WebhookCalled outcome;
  outcome.set_error("the gateway that was to call it stopped");
  return outcome;
}

// Gives false at the end of the pipe.
bool CopyToLog(int pipe) {
  std::array<char, 2048> buffer;
  const ssize_t count = read(pipe, buffer.data(), buffer.size());
  if (count <= 0) return false;
  Log(absl::StrCat("gateway: ",
                   absl::StripAsciiWhitespace({buffer.data(), static_cast<size_t>(count)})));
  return true;
}

}  // namespace

absl::StatusOr<std::shared_ptr<GatewayLink>> GatewayLink::Start(const Installation& installation,
                                                                Jailer& jailer, Throttle& throttle,
                                                                GatewaySettings settings) {
  ASSIGN_OR_RETURN(JailPlan plan, PlanGatewayJail(installation, settings.network, *settings.image,
                                                  *settings.resolver));
  ASSIGN_OR_RETURN(const gateway::ToGateway configuration, GatewayConfiguration(settings));
  ASSIGN_OR_RETURN(FdPair log, MakePipe());
  ASSIGN_OR_RETURN(UniqueFd errors, Duplicate(log.second.get()));
  ASSIGN_OR_RETURN(FdPair link, MakeSocketPair());
  plan.PassFd(std::move(log.second));
  plan.PassFd(std::move(errors));
  plan.PassFd(std::move(link.second));
  ASSIGN_OR_RETURN(UidPool::Lease uid, jailer.AcquireUid());
  ASSIGN_OR_RETURN(std::unique_ptr<Jail> jail, jailer.Start(std::move(uid), std::move(plan),
                                                            kGatewayLimits, settings.quota_owner));

  Channel channel(std::move(link.first), kMaxMessageFromGateway + kMaxApprovalBytes);
  gateway::FromGateway first;
  if (!channel.Send(configuration, After(kGatewayTimeout)).ok() ||
      !channel.Receive(first, After(kGatewayTimeout)).ok() || !first.has_ready()) {
    jail.reset();
    CopyToLog(log.first.get());
    return absl::InternalError("it did not report ready; sandyd's log has its last words");
  }
  auto started = std::make_shared<GatewayLink>(throttle, std::move(settings), std::move(jail),
                                               std::move(channel), std::move(log.first),
                                               first.ready().ca_pem());
  ASSIGN_OR_RETURN(started->listener_, StartThread([self = started.get()] { self->Listen(); }));
  return started;
}

GatewayLink::GatewayLink(Throttle& throttle, GatewaySettings settings, std::unique_ptr<Jail> jail,
                         Channel channel, UniqueFd log, std::string ca_pem)
    : throttle_(throttle),
      settings_(std::move(settings)),
      jail_(std::move(jail)),
      channel_(std::move(channel)),
      log_(std::move(log)),
      ca_pem_(std::move(ca_pem)) {}

GatewayLink::~GatewayLink() { channel_.Shutdown(); }

bool GatewayLink::IsUsableWith(const Image& image) const {
  const absl::MutexLock lock(&mutex_);
  return !lost_ && image.folder == settings_.image->folder &&
         absl::Now() - started_ < kMaxAgeForNewRuns;
}

absl::Status GatewayLink::OpenRun(const gateway::OpenRun& run,
                                  const std::vector<UniqueFd>& listeners,
                                  TrafficAuthorizer& authorizer) {
  {
    const absl::MutexLock lock(&mutex_);
    if (lost_) return absl::InternalError("the gateway has stopped; run the script again");
    runs_[run.run_id()] = &authorizer;
  }
  std::vector<int> fds;
  fds.reserve(listeners.size());
  for (const UniqueFd& listener : listeners) fds.push_back(listener.get());
  gateway::ToGateway message;
  *message.mutable_open_run() = run;
  return Send(message, fds);
}

absl::Status GatewayLink::Renew(const std::vector<gateway::Renew>& renewals) {
  for (const gateway::Renew& renewal : renewals) {
    gateway::ToGateway message;
    *message.mutable_renew() = renewal;
    RETURN_IF_ERROR(Send(message));
  }
  return absl::OkStatus();
}

void GatewayLink::CloseRun(const std::string& run_id) {
  gateway::ToGateway message;
  message.mutable_close_run()->set_run_id(run_id);
  Send(message).IgnoreError();  // A failure ends the link, which the wait below sees.

  const absl::MutexLock lock(&mutex_);
  const auto done = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return lost_ || !runs_.contains(run_id);
  };
  ++waiting_;
  changed_.SignalAll();
  if (!changed_.WaitFor(&mutex_, kGatewayTimeout, done)) {
    channel_.Shutdown();
    changed_.Wait(&mutex_, done);
  }
  --waiting_;
}

absl::StatusOr<MaskedTexts> GatewayLink::Mask(gateway::MaskTexts request, std::string texts,
                                              const std::function<bool()>& keep_waiting) {
  if (texts.empty()) return MaskedTexts();
  if (texts.size() > kMaxTextsBytes) return absl::InternalError("there is too much text to mask");
  ASSIGN_OR_RETURN(const UniqueFd file, OwnFd(memfd_create("texts", MFD_CLOEXEC), "memfd_create"));
  RETURN_IF_ERROR(WriteAll(file.get(), texts));
  ASSIGN_OR_RETURN(const uint64_t count, AskToMask(std::move(request), file.get(), keep_waiting));
  if (count == 0) return MaskedTexts{std::move(texts)};
  RETURN_IF_ERROR(Sys(lseek(file.get(), static_cast<off_t>(texts.size()), SEEK_SET), "lseek"));
  ASSIGN_OR_RETURN(texts, ReadAll(file.get(), kMaxTextsBytes));
  return MaskedTexts{std::move(texts), count};
}

absl::StatusOr<uint64_t> GatewayLink::AskToMask(gateway::MaskTexts request, int file,
                                                const std::function<bool()>& keep_waiting) {
  const absl::MutexLock lock(&mutex_);
  request.set_id(++last_mask_id_);
  const auto slot = masks_.try_emplace(request.id()).first;
  ++waiting_;
  changed_.SignalAll();
  mutex_.Unlock();

  gateway::ToGateway message;
  *message.mutable_mask_texts() = std::move(request);
  const bool sent = Send(message, {file}).ok();

  const absl::Time deadline = After(kGatewayTimeout);
  const auto is_over = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return !sent || lost_ || slot->second.has_value();
  };
  bool is_wanted = true;
  mutex_.Lock();
  while (is_wanted && absl::Now() < deadline && !changed_.WaitFor(&mutex_, kWaitStep, is_over)) {
    mutex_.Unlock();
    is_wanted = !keep_waiting || keep_waiting();
    mutex_.Lock();
  }
  --waiting_;
  const std::optional<gateway::TextsMasked> answer = std::move(masks_.extract(slot).mapped());
  if (answer && answer->done()) return answer->count();
  if (!is_wanted) return absl::CancelledError("the wait was given up");
  return absl::InternalError(answer           ? "the gateway could not mask the text"
                             : !sent || lost_ ? "the gateway, which masks secrets, has stopped"
                                              : "the gateway did not mask the text in time");
}

void GatewayLink::CallWebhook(gateway::CallWebhook call, WebhookDone done) {
  {
    const absl::MutexLock lock(&mutex_);
    if (lost_) return done(UnansweredWebhook());
    call.set_id(++last_webhook_id_);
    webhooks_[call.id()] = std::move(done);
  }
  gateway::ToGateway message;
  *message.mutable_call_webhook() = std::move(call);
  Send(message).IgnoreError();  // A failure ends the link, and Listen then calls `done`.
}

absl::StatusOr<gateway::CredentialsFetched> GatewayLink::FetchCredentials(
    const gateway::FetchCredentials& request, const std::function<bool()>& abandoned) {
  {
    const absl::MutexLock lock(&mutex_);
    awaits_credentials_ = true;
  }
  gateway::ToGateway message;
  *message.mutable_fetch_credentials() = request;
  RETURN_IF_ERROR(Send(message));

  const auto is_over = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return lost_ || credentials_.has_value();
  };
  for (const absl::Time deadline = After(kGatewayTimeout); absl::Now() < deadline;) {
    if (abandoned()) return absl::CancelledError("the wait was given up");
    const absl::MutexLock lock(&mutex_);
    if (!changed_.WaitFor(&mutex_, kWaitStep, is_over)) continue;
    if (credentials_) return *credentials_;
    return absl::InternalError("the gateway that was to fetch them stopped");
  }
  return absl::DeadlineExceededError(
      absl::StrCat("no answer came in ", absl::FormatDuration(kGatewayTimeout),
                   "; check that this host can reach STS, or the instance's metadata service"));
}

absl::Status GatewayLink::Send(const gateway::ToGateway& message, const std::vector<int>& fds) {
  const absl::MutexLock lock(&send_mutex_);
  const absl::Status sent = channel_.Send(message, After(kGatewayTimeout), fds);
  if (!sent.ok()) channel_.Shutdown();
  return WithCode(absl::StatusCode::kInternal, Annotate(sent, "the gateway"));
}

void GatewayLink::Listen() {
  std::array<pollfd, 2> events = {{{log_.get(), POLLIN}, {channel_.fd(), POLLIN}}};
  while (TEMP_FAILURE_RETRY(poll(events.data(), events.size(), -1)) > 0) {
    if (events[0].revents != 0 && !CopyToLog(log_.get())) events[0].fd = -1;
    if (events[1].revents == 0) continue;
    gateway::FromGateway message;
    absl::Status status = channel_.Receive(message, After(kGatewayTimeout));
    if (message.has_intent() || message.has_credentials_wanted()) AwaitTurn();
    if (status.ok()) status = Handle(message);
    if (status.ok()) continue;
    if (!absl::IsAborted(status)) LogIfError(status, "ending a gateway");
    break;
  }
  jail_->Kill();
  const absl::MutexLock lock(&mutex_);
  lost_ = true;
  for (const auto& [id, authorizer] : std::exchange(runs_, {})) authorizer->GatewayLost();
  for (const auto& [id, done] : std::exchange(webhooks_, {})) done(UnansweredWebhook());
  changed_.SignalAll();
}

// Applies the rate limit. A run's last message or a masking result must not wait long behind
// throttled requests, so while a thread waits for one, a bounded number of requests pass early.
// Later requests wait longer to make up for them.
void GatewayLink::AwaitTurn() {
  constexpr int kMostAhead = 1024;
  const uint32_t rate = settings_.quota_owner.limits.requests_per_second();
  const absl::Duration delay = throttle_.Take(settings_.quota_owner.uid, rate);
  if (delay == absl::ZeroDuration()) return;
  const bool may_go_ahead = delay * rate <= absl::Seconds(kMostAhead);
  const absl::MutexLock lock(&mutex_);
  changed_.WaitFor(&mutex_, delay, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return may_go_ahead && waiting_ > 0;
  });
}

absl::Status GatewayLink::Handle(const gateway::FromGateway& message) {
  const size_t bulk = BulkBytesOf(message);
  if (bulk > kMaxApprovalBytes || message.ByteSizeLong() - bulk > kMaxMessageFromGateway) {
    return absl::InternalError("it sent a message that is too long");
  }
  if (message.has_texts_masked()) {
    const absl::MutexLock lock(&mutex_);
    // The thread that asked may have stopped waiting.
    const auto slot = masks_.find(message.texts_masked().id());
    if (slot != masks_.end()) slot->second = message.texts_masked();
    changed_.SignalAll();
    return absl::OkStatus();
  }
  absl::ReleasableMutexLock lock(&mutex_);
  if (message.has_webhook_called()) {
    const auto call = webhooks_.extract(message.webhook_called().id());
    if (call.empty()) return absl::InternalError("it spoke of a webhook that it was not given");
    call.mapped()(message.webhook_called());
    return absl::OkStatus();
  }
  if (message.has_credentials_fetched()) {
    if (!std::exchange(awaits_credentials_, false)) {
      return absl::InternalError("it sent credentials that it was not asked for");
    }
    credentials_ = message.credentials_fetched();
    changed_.SignalAll();
    return absl::OkStatus();
  }
  const auto run = runs_.find(RunIdOf(message));
  if (run == runs_.end()) return absl::InternalError("it spoke of a run that it does not serve");
  if (message.has_completion()) {
    run->second->Completed(message.completion());
  } else if (message.has_preview()) {
    run->second->Previewed(message.preview());
  } else if (message.has_credentials_wanted()) {
    run->second->CredentialsWanted(message.credentials_wanted().source());
  } else if (message.has_run_closed()) {
    runs_.erase(run);
    changed_.SignalAll();
  } else {
    gateway::ToGateway reply;
    *reply.mutable_verdict() = run->second->Authorize(message.intent());
    reply.mutable_verdict()->set_id(message.intent().id());
    lock.Release();
    if (reply.verdict().allowed()) settings_.resolver->Refresh();  // A lookup may follow.
    if (message.intent().kind() == gateway::Intent::REQUEST) return Send(reply);
  }
  return absl::OkStatus();
}

}  // namespace sandy
