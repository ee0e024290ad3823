#include "sandyd/mcp_servers/hosted_server.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <span>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/thread.h"
#include "lib/base/time.h"
#include "policy/masking.h"
#include "policy/packages.h"
#include "policy/pypi.h"
#include "sandyd/mcp_servers/failure.h"
#include "sandyd/mcp_servers/remote.h"
#include "sandyd/pool/specs.h"
#include "sandyd/runs/home_files.h"
#include "sandyd/runs/job.h"

namespace sandy {
namespace {

using Code = absl::StatusCode;
using FromBridge = bridge::FromBridge;

constexpr absl::Duration kBridgeTimeout = absl::Seconds(20);
// Texts are masked first and cut afterwards, since a part of a secret could not be recognised.
constexpr size_t kOutputKept = 64 * kKiB;
constexpr size_t kOutputShown = 2 * kKiB;
constexpr size_t kWordsShown = 4000;
constexpr size_t kMaxToolListBytes = 4 * kMiB;
constexpr size_t kMaxTools = 5000;

// For a server that reads neither AWS nor Kubernetes.
gateway::OpenRun RunWithHostsOnly(const std::string& id, const v1::Grant& grant) {
  gateway::OpenRun run;
  run.set_run_id(id);
  for (const ListenerSpec& listener_spec : ListenerSpecs(grant))
    run.add_listeners(listener_spec.role);
  // The gateway requires a region. It has no AWS identity, so it can sign nothing.
  run.set_region("us-west-2");
  run.add_unusable_contexts()->set_reason("this server's config does not have \"kubernetes\"");
  AddHosts(grant, run);
  return run;
}

bridge::Start StartOf(const ServerPlan& plan, const std::vector<std::string>& environment) {
  const v1::McpServer& server = plan.server;
  bridge::Start start;
  if (plan.access) {
    guest::Job placeholders;
    AddClientConfig(*plan.access, placeholders);
    *start.mutable_env() = placeholders.env();
    *start.mutable_home_files() = placeholders.home_files();
  }
  start.set_package(policy::PinnedPackageName(server.package().spec()));
  if (const auto pypi = policy::PypiPackage::Parse(server.package().spec())) {
    start.set_python_package(pypi->name);
  }
  start.set_bin(server.package().bin());
  start.set_program(server.program());
  *start.mutable_args() = server.args();
  start.mutable_env()->Add(environment.begin(), environment.end());
  start.set_url(server.remote().url());
  start.set_sse(server.remote().sse());
  return start;
}

absl::StatusOr<ToolList> ParseToolList(absl::string_view texts) {
  absl::Status too_long =
      absl::UnknownError(absl::StrCat("its list of tools is past the limit of ", kMaxTools,
                                      " tools or ", kMaxToolListBytes / kMiB, " MiB"));
  if (texts.size() > kMaxToolListBytes) return too_long;
  ToolList tools;
  std::optional<absl::string_view> name;
  for (const absl::string_view piece : absl::StrSplit(texts, '\0')) {
    // If a name is listed twice, its pin covers both.
    if (name) tools[std::string(*name)] += ToValidUtf8(piece);
    if (tools.size() > kMaxTools) return too_long;
    name = name ? std::nullopt : std::optional(piece);
  }
  return tools;
}

// Keeps the end of `text`: from the start of a line, unless there is only one.
void KeepLast(size_t bytes, std::string& text) {
  if (text.size() <= bytes) return;
  text.erase(0, text.size() - bytes);
  if (const size_t end = text.find('\n'); end < bytes / 2) text.erase(0, end + 1);
}

absl::Status Withheld(absl::string_view what, const absl::Status& cause) {
  if (cause.ok()) return cause;
  return absl::UnknownError(absl::StrCat(what, " is withheld: ", cause.message()));
}

std::string DescribeEnd(const FromBridge& last, const SandboxExit& exit, const v1::Limits& limits) {
  if (last.kind() == FromBridge::OVERSIZED) {
    return "the server sent a message that is too large: the limit is 16 MiB";
  }
  if (last.kind() == FromBridge::FORGOTTEN) return "the server no longer knows the session";
  if (exit.output_full) {
    return absl::StrCat("the server's writable folders grew by over ", limits.output_mb(),
                        " MB, which is the grant's limits.output_mb");
  }
  if (exit.out_of_memory) {
    return absl::StrCat("the server ran out of memory: the config and the grant allow ",
                        limits.memory_mb(), " MB");
  }
  if (last.kind() == FromBridge::ENDED && !last.has_exit_status()) return "the server ended";
  return absl::StrCat("the server crashed or exited, with status ",
                      last.has_exit_status() ? int64_t{last.exit_status()} : exit.exit_code);
}

}  // namespace

HostedServer::HostedServer(ServerPlan plan, const TrafficDeps& deps, audit::Subject subject,
                           std::shared_ptr<GatewayLink> gateway, ServerMasker masker,
                           std::unique_ptr<Sandbox> sandbox)
    : plan_(std::move(plan)),
      audit_(deps.audit),
      subject_(std::move(subject)),
      traffic_(plan_, deps, subject_, [this](const std::string& cause) { Stop(cause); }),
      gateway_(std::move(gateway)),
      masker_(std::move(masker)),
      sandbox_(std::move(sandbox)) {}

absl::Status HostedServer::Connect(OperatorSecrets& operator_secrets,
                                   const KeepWaiting& keep_waiting) {
  gateway::OpenRun open = RunWithHostsOnly(subject_.run, plan_.grant);
  if (plan_.access) {
    ASSIGN_OR_RETURN(const RunAccess access,
                     Complete(*plan_.access, operator_secrets, keep_waiting));
    ASSIGN_OR_RETURN(open, GatewayRun(subject_.run, plan_.grant, access));
    for (const RunAccess::Account& account : access.accounts) {
      *open.add_identities() = account.identity;
    }
    const absl::MutexLock lock(&renew_mutex_);
    credentials_.Take(subject_.run, access, absl::InfinitePast());
  }
  RETURN_IF_ERROR(sandbox_->Claim({}, /*output=*/nullptr));
  absl::Cleanup close_run = [this] { gateway_->CloseRun(subject_.run); };
  open.mutable_unrecorded_secrets()->Assign(masker_.secrets().begin(), masker_.secrets().end());
  RETURN_IF_ERROR(gateway_->OpenRun(open, sandbox_->TakeListeners(), traffic_));
  ASSIGN_OR_RETURN(listener_, StartThread([this] { Listen(); }));
  std::move(close_run).Cancel();
  return absl::OkStatus();
}

absl::Status HostedServer::Start(OperatorSecrets& operator_secrets, absl::Duration timeout,
                                 const KeepWaiting& keep_waiting) {
  // Mount the folders, then connect the network, and only then start the server's code.
  if (absl::Status connected = Connect(operator_secrets, keep_waiting); !connected.ok()) {
    RecordStop("it did not start: " + Message(connected));
    return connected;
  }
  bridge::ToBridge request;
  *request.mutable_start() = StartOf(plan_, traffic_.environment());
  return Ask(std::move(request), timeout, keep_waiting).status();
}

absl::Status HostedServer::Renew(const RunAccess& access, absl::Time read_at,
                                 OperatorSecrets& operator_secrets,
                                 const KeepWaiting& keep_waiting) {
  ASSIGN_OR_RETURN(const RunAccess whole, Complete(access, operator_secrets, keep_waiting));
  const absl::MutexLock lock(&renew_mutex_);
  return gateway_->Renew(credentials_.Take(subject_.run, whole, read_at));
}

absl::StatusOr<RunAccess> HostedServer::Complete(const RunAccess& access,
                                                 OperatorSecrets& operator_secrets,
                                                 const KeepWaiting& keep_waiting) const {
  return WithOperatorCredentials(
      access, operator_secrets,
      {subject_, access.granted_aws, *gateway_, [&keep_waiting] { return !keep_waiting(); }});
}

absl::StatusOr<std::shared_ptr<const ToolList>> HostedServer::Tools(
    absl::Time fresh_since, absl::Duration timeout, const KeepWaiting& keep_waiting) {
  if (const absl::MutexLock lock(&mutex_); listed_at_ > std::max(fresh_since, changed_at_)) {
    return tools_;
  }

  const absl::Time asked_at = absl::Now();
  bridge::ToBridge request;
  request.set_list(true);
  ASSIGN_OR_RETURN(const FromBridge answer, Ask(std::move(request), timeout, keep_waiting));
  ASSIGN_OR_RETURN(ToolList tools, ParseToolList(answer.texts()));
  ASSIGN_OR_RETURN(tools, MaskDefinitions(std::move(tools)));
  const absl::MutexLock lock(&mutex_);
  if (asked_at > listed_at_) {
    listed_at_ = asked_at;
    tools_ = std::make_shared<const ToolList>(std::move(tools));
  }
  return tools_;
}

absl::StatusOr<ToolList> HostedServer::MaskDefinitions(ToolList tools) const {
  std::string definitions;
  for (const auto& [name, definition] : tools) definitions.append(definition).push_back('\0');
  const absl::StatusOr<MaskedTexts> masked = masker_.Mask(definitions, /*all_rules=*/false);
  RETURN_IF_ERROR(Withheld("its list of tools", masked.status()));
  if (masked->count == 0) return tools;
  absl::string_view rest = masked->texts;
  for (auto& [name, definition] : tools) {
    const absl::string_view next = rest.substr(0, rest.find('\0'));
    definition = ToValidUtf8(next);
    rest = absl::ClippedSubstr(rest, next.size() + 1);
  }
  return tools;
}

bool HostedServer::MasksByRules(const bridge::Call& call) const {
  return !policy::IsUnmasked(plan_.grant, "tool " + call.tool());
}

absl::StatusOr<HostedServer::Result> HostedServer::Call(const bridge::Call& call,
                                                        absl::Duration timeout,
                                                        const KeepWaiting& keep_waiting) {
  bridge::ToBridge request;
  *request.mutable_call() = call;
  ASSIGN_OR_RETURN(FromBridge answer, Ask(std::move(request), timeout, keep_waiting));
  absl::StatusOr<MaskedTexts> texts =
      masker_.Mask(std::move(*answer.mutable_texts()), MasksByRules(call));
  RETURN_IF_ERROR(Withheld("the result", texts.status()));
  if (!call.want_result()) return Result{std::move(texts->texts), "", texts->count};
  absl::StatusOr<MaskedTexts> json =
      masker_.Mask(std::move(*answer.mutable_result()), MasksByRules(call));
  RETURN_IF_ERROR(Withheld("the result", json.status()));
  return Result{std::move(texts->texts), std::move(json->texts), json->count};
}

absl::Status HostedServer::Interpret(FromBridge answer, const bridge::ToBridge& request) const {
  const MaskedTexts words = masker_.MaskWords(std::move(*answer.mutable_words()),
                                              !request.has_call() || MasksByRules(request.call()));
  const absl::Status failure(
      answer.kind() == FromBridge::TRY_AGAIN ? Code::kUnavailable : Code::kUnknown,
      answer.kind() == FromBridge::TOOL_ERROR ? "the tool reported an error"
                                              : "the request failed");
  const std::string advice =
      answer.kind() == FromBridge::FAILED ? AdviceOnCredentials(plan_, words.texts) : "";
  return WithServerErrorText(failure, absl::StrCat(Utf8Prefix(words.texts, kWordsShown), advice),
                             words.count);
}

MaskedTexts HostedServer::LastOutput() const {
  absl::ReleasableMutexLock lock(&mutex_);
  std::string printed = last_output_;
  lock.Release();
  MaskedTexts output = masker_.MaskWords(std::move(printed));
  KeepLast(kOutputShown, output.texts);
  return output;
}

absl::StatusOr<FromBridge> HostedServer::Ask(bridge::ToBridge request, absl::Duration timeout,
                                             const KeepWaiting& keep_waiting) {
  absl::ReleasableMutexLock lock(&mutex_);
  if (!ended_.ok()) return WithErrorTextOf(ended_, absl::UnavailableError(ended_.message()));
  request.set_id(++last_id_);
  const auto slot = asked_.try_emplace(request.id()).first;
  mutex_.Unlock();
  const absl::Time deadline = After(timeout);
  const uint64_t refused_before = traffic_.refused_reads();
  Send(request);

  mutex_.Lock();
  while (!slot->second && ended_.ok() && absl::Now() < deadline && keep_waiting()) {
    answered_.WaitFor(&mutex_, absl::Milliseconds(50));
  }
  std::optional<FromBridge> answer = std::move(asked_.extract(slot).mapped());
  last_used_ = absl::Now();
  if (answer && answer->kind() == FromBridge::DONE) return *std::move(answer);

  absl::Status failure = ended_;
  const bool unanswered = !answer && failure.ok();
  const bool timed_out = unanswered && absl::Now() >= deadline;
  retired_ |= timed_out;
  lock.Release();
  if (answer) {
    // Servers report Sandy's refusal as an internal error, but another try would be refused too.
    if (answer->kind() == FromBridge::TRY_AGAIN && traffic_.refused_reads() > refused_before) {
      answer->set_kind(FromBridge::FAILED);
    }
    failure = Interpret(*std::move(answer), request);
  } else if (timed_out) {
    const MaskedTexts output = request.has_call() ? MaskedTexts() : LastOutput();
    failure =
        WithServerErrorText(absl::DeadlineExceededError("timed out: the server gave no answer in " +
                                                        absl::FormatDuration(timeout)),
                            output.texts, output.count);
  } else if (unanswered) {
    failure = absl::CancelledError("the wait was given up");
  }
  if (unanswered) {
    request.set_cancel(true);
    Send(request);
  }
  // Add the refused requests, since a server's own error for a refused host is seldom helpful.
  const std::string refusals = traffic_.DescribeRefusals();
  return WithServerErrorText(failure, absl::StrCat(ServerErrorText(failure), "\n", refusals),
                             MaskedInErrorText(failure));
}

void HostedServer::Send(const bridge::ToBridge& message) {
  const absl::MutexLock lock(&send_mutex_);
  const absl::Status sent = sandbox_->program().Send(message, After(kBridgeTimeout));
  // Any other failure means that the bridge has ended, which the listener thread reports.
  if (absl::IsDeadlineExceeded(sent)) Stop("it no longer reads its requests");
}

bool HostedServer::IsSpent() const {
  const absl::MutexLock lock(&mutex_);
  return !ended_.ok() || !stop_cause_.empty() || retired_;
}

bool HostedServer::HasWorked() const {
  const absl::MutexLock lock(&mutex_);
  return tools_ != nullptr;
}

absl::Time HostedServer::last_used() const {
  const absl::MutexLock lock(&mutex_);
  return last_used_;
}

void HostedServer::Stop(const std::string& cause) {
  const absl::MutexLock lock(&mutex_);
  if (stop_cause_.empty()) stop_cause_ = retired_ ? "a request timed out" : cause;
  sandbox_->program().Shutdown();
}

void HostedServer::Listen() {
  const FromBridge last = ReadUntilBridgeEnds();
  const absl::StatusOr<SandboxExit> exit = sandbox_->End();
  while (exit.ok() && Drain(sandbox_->stderr_fd())) {
  }
  gateway_->CloseRun(subject_.run);
  const MaskedTexts words = masker_.MaskWords(last.words());
  const MaskedTexts output = LastOutput();

  const absl::MutexLock lock(&mutex_);
  const std::string cause = !stop_cause_.empty() ? "the server was stopped: " + stop_cause_
                            : exit.ok()          ? DescribeEnd(last, *exit, plan_.grant.limits())
                                                 : Message(exit.status());
  const auto waiting = std::ranges::count_if(asked_, [](const auto& ask) { return !ask.second; });
  const Code code = last.kind() == FromBridge::FORGOTTEN ? Code::kUnavailable
                    : waiting > 1                        ? Code::kAborted
                                                         : Code::kUnknown;
  const char* heading = output.texts.empty() ? "" : "\nits last lines on stderr:\n";
  ended_ = WithServerErrorText(
      {code, cause}, absl::StrCat(Utf8Prefix(words.texts, kOutputShown), heading, output.texts),
      words.count + output.count);
  // Record the stop before waking any caller, so that the audit records are in order.
  RecordStop(cause);
  answered_.SignalAll();
}

void HostedServer::RecordStop(const std::string& cause) {
  const audit::Fields fields = {{"server", plan_.server.name()}, {"cause", cause}};
  LogIfError(audit_.Append("server_stop", subject_, fields).status(), "record a server's end");
}

FromBridge HostedServer::ReadUntilBridgeEnds() {
  const Channel& line = sandbox_->program();
  std::array<pollfd, 4> events = {{{line.fd(), POLLIN},
                                   {sandbox_->exit_fd(), POLLIN},
                                   {sandbox_->stdout_fd(), POLLIN},
                                   {sandbox_->stderr_fd(), POLLIN}}};
  while (TEMP_FAILURE_RETRY(poll(events.data(), events.size(), -1)) > 0) {
    for (pollfd& output : std::span(events).subspan(2)) {
      if (output.revents != 0 && !Drain(output.fd)) output.fd = -1;
    }
    if (events[0].revents == 0 && events[1].revents == 0) continue;
    FromBridge message;
    if (events[0].revents == 0 || !line.Receive(message, After(kBridgeTimeout)).ok()) break;
    if (message.kind() >= FromBridge::ENDED) return message;

    const absl::MutexLock lock(&mutex_);
    if (message.kind() == FromBridge::TOOLS_CHANGED) changed_at_ = absl::Now();
    if (const auto slot = asked_.find(message.id()); slot != asked_.end() && !slot->second) {
      slot->second = std::move(message);
      answered_.SignalAll();
    }
  }
  return {};
}

// Reads once from `fd` into `last_output_`. Returns whether there was anything to read.
bool HostedServer::Drain(int fd) {
  std::array<char, 64 * kKiB> buffer;
  const ssize_t count = read(fd, buffer.data(), buffer.size());
  if (count <= 0) return false;
  const absl::MutexLock lock(&mutex_);
  last_output_.append(buffer.data(), count);
  if (last_output_.size() > kOutputKept) {
    // Cut at whitespace, because a partial word may be the end of a secret.
    const size_t cut = last_output_.size() - kOutputKept;
    last_output_.erase(0, last_output_.find_first_of(" \t\n", cut));
  }
  return true;
}

}  // namespace sandy
