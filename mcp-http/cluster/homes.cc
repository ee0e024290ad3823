#include "mcp-http/cluster/homes.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "lib/base/crypto.h"
#include "lib/base/log.h"
#include "lib/base/time.h"
#include "policy/endpoint.h"

namespace sandy::front {
namespace {

// Less than the minute after which many MCP clients and proxies give up.
constexpr absl::Duration kLongestRestartWait = absl::Seconds(50);
constexpr absl::Duration kRestartPoll = absl::Milliseconds(250);

// Empty unless the answer names a home that this host's policy has not retired.
std::string HomeIn(const absl::StatusOr<client::HttpReply>& answer, const RequestContext& context) {
  const bool is_usable = answer.ok() && answer->status == 200 &&
                         policy::Endpoint::ParseHostPort(answer->body).ok() &&
                         std::ranges::count(context.settings.retired_hosts(), answer->body) == 0;
  return is_usable ? answer->body : "";
}

}  // namespace

absl::Status HomeHosts::ServeAtHome(const RequestContext& context, const v1::RemoteUser& user,
                                    const std::string& body,
                                    const std::function<void()>& serve_here) const {
  const bool is_alone = context.settings.hosts().empty();
  const bool was_forwarded = !context.request().Header(kForwardedHeader).empty();
  const absl::Time deadline = After(was_forwarded ? absl::ZeroDuration() : kLongestRestartWait);
  for (bool is_first_try = true;; is_first_try = false) {
    const absl::StatusOr<std::string> home = is_alone ? peers_.self() : Find(context, user);
    if (home.ok() && *home == peers_.self()) {
      serve_here();
      return absl::OkStatus();
    }
    if (home.ok() && was_forwarded) return absl::UnavailableError("this host is not your home");
    absl::Status served = home.ok() ? PassOn(context, *home, body, is_first_try) : home.status();
    if (!absl::IsUnavailable(served) || absl::Now() >= deadline ||
        !SleepUntil(After(kRestartPoll), context.exchange.left())) {
      return served;
    }
  }
}

absl::Status HomeHosts::PassOn(const RequestContext& context, const std::string& home,
                               const std::string& body, bool logs_failure) const {
  absl::Status passed = peers_.Forward(context, home, body);
  if (passed.ok() || absl::IsCancelled(passed)) return passed;
  if (logs_failure) LogIfError(passed, "cannot pass a request to " + home);
  if (absl::IsUnavailable(passed)) {
    return absl::UnavailableError("the host that keeps your work does not answer; try again soon");
  }
  return absl::AbortedError(
      "the call was interrupted, and may have run in part: the host that keeps your work has gone");
}

http::Response HomeHosts::AnswerPeer(const RequestContext& context,
                                     const v1::RemoteUser& user) const {
  const auto& hosts = context.settings.hosts();
  const bool decides =
      context.request().method == "POST" && !hosts.empty() && hosts[0] == peers_.self();
  const absl::StatusOr<std::string> home = decides ? Find(context, user) : Settle(user, "");
  if (!home.ok()) return http::Response::Text(HttpStatusOf(home.status()), Message(home.status()));
  return {200, {{"Content-Type", "text/plain"}}, *home};
}

// The user's token goes to the result. So that is a host which this host's policy lists, or which
// the first host's does, as it may for a while during a change.
absl::StatusOr<std::string> HomeHosts::Find(const RequestContext& context,
                                            const v1::RemoteUser& user) const {
  const auto& hosts = context.settings.hosts();
  const auto is_listed = [&](const std::string& host) {
    return std::ranges::count(hosts, host) > 0;
  };
  ASSIGN_OR_RETURN(std::string home, Settle(user, ""));
  if (is_listed(home)) return home;
  if (hosts[0] != peers_.self()) {
    const absl::StatusOr<client::HttpReply> answer =
        peers_.Ask(context, hosts[0], "POST", kHomePath);
    if (answer.ok() && answer->status == 403) {
      return absl::PermissionDeniedError(absl::StripAsciiWhitespace(answer->body));
    }
    const std::string decided = HomeIn(answer, context);
    if (!decided.empty() && (home.empty() || home == decided)) return Settle(user, decided);
  }
  if (home.empty()) {
    ASSIGN_OR_RETURN(home, Search(context, user));
  }
  if (is_listed(home)) return home;
  return absl::UnavailableError(
      "the host that keeps your work is not in the policy's oidc.hosts; an operator must add it, "
      "or "
      "list it in oidc.retired_hosts");
}

// The first host asks the others too, in case it has lost its state or has only now become the
// first.
absl::StatusOr<std::string> HomeHosts::Search(const RequestContext& context,
                                              const v1::RemoteUser& user) const {
  const Survey survey = AskAround(context);
  // If the client has left, the requests to other hosts were cancelled, so their answers are
  // incomplete.
  if (context.exchange.left().stop_requested()) return absl::CancelledError("the client has left");
  if (!survey.home.empty()) return Settle(user, survey.home);
  if (context.settings.hosts(0) != peers_.self()) {
    return absl::UnavailableError(
        "Sandy's first host, which gives each new user a home, does not answer; try again soon");
  }
  const auto rank = [&user](const std::string& host) { return Sha256Hex(host + user.subject()); };
  return Settle(user, *std::ranges::max_element(survey.answered, {}, rank));
}

HomeHosts::Survey HomeHosts::AskAround(const RequestContext& context) const {
  Survey survey = {.answered = {peers_.self()}};
  for (const auto& [host, answer] : peers_.AskOthers(context, kHomePath)) {
    if (answer.ok() && answer->status == 200) survey.answered.push_back(host);
    if (survey.home.empty()) survey.home = HomeIn(answer, context);
  }
  return survey;
}

absl::StatusOr<std::string> HomeHosts::Settle(const v1::RemoteUser& user,
                                              const std::string& proposed) const {
  v1::FindHomeRequest request;
  *request.mutable_user() = user;
  request.set_proposed(proposed);
  ASSIGN_OR_RETURN(const v1::FindHomeReply reply, daemon_.FindHome(request));
  if (proposed.empty() && reply.has_worked_here() && !peers_.self().empty()) {
    return Settle(user, peers_.self());
  }
  // The request's settings can be older than the policy by which sandyd has refused the proposal.
  if (!proposed.empty() && reply.home().empty()) {
    return absl::UnavailableError("the host that kept your work has just been retired; try again");
  }
  return reply.home();
}

}  // namespace sandy::front
