#include "gateway/approvals/form.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "gateway/http/http1.h"
#include "lib/base/limits.h"

namespace sandy::gateway {
namespace {

// The gateway writes these itself, whatever the script sent.
constexpr auto kRewrittenHeaders =
    std::to_array<const char*>({"host", "content-length", "user-agent", "accept-encoding"});
constexpr auto kAttemptHeaders = std::to_array<const char*>(
    {"date", "traceparent", "tracestate", "baggage", "x-request-id", "x-amzn-trace-id"});
constexpr auto kKubectlHeaders = std::to_array<const char*>(
    {"authorization", "audit-id", "kubectl-command", "kubectl-session", "kubectl-flags"});

constexpr absl::Duration kMaxRestartTimeError = absl::Minutes(10);

// No header has a line break, and no part of the first line has a space. So the text can be split
// into its parts in only one way.
std::string FormText(const ServerAddress& server, const Request& request) {
  const std::string query =
      request.verbatim_query.empty() ? FormatQuery(request.query) : request.verbatim_query;
  std::string text =
      absl::StrCat(request.method, server.tls ? " https://" : " http://", server.HostHeader(),
                   request.path, query.empty() ? "" : "?", query, "\n");
  std::vector<Header> headers(request.headers.begin(), request.headers.end());
  std::ranges::sort(headers, {}, &Header::name);
  for (const auto& [name, value] : headers) {
    if (std::ranges::count(kRewrittenHeaders, name) == 0)
      absl::StrAppend(&text, name, ": ", value, "\n");
  }
  absl::StrAppend(&text, "\n", request.body);
  return text;
}

// The whole patch of `kubectl rollout restart` is the time at which it ran.
void HideRestartTime(Request& shown) {
  static constexpr LazyRE2 kRestart = {
      R"re(\{"spec":\{"template":\{"metadata":\{"annotations":\{)re"
      R"re("kubectl\.kubernetes\.io/restartedAt":"([\dT:Z+-]{20,25})"\}{5})re"};
  std::string text;
  absl::Time time;
  if (shown.method == "PATCH" && absl::StartsWith(shown.path, "/apis/apps/") &&
      RE2::FullMatch(shown.body, *kRestart, &text) &&
      absl::ParseTime(absl::RFC3339_sec, text, &time, nullptr) &&
      absl::AbsDuration(absl::Now() - time) <= kMaxRestartTimeError) {
    shown.body.replace(shown.body.find(text), text.size(), std::string(kTimeStandIn));
  }
}

}  // namespace

bool IsGeneratedToken(absl::string_view value) {
  static constexpr LazyRE2 kRandomUuid = {
      "[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"};
  return RE2::FullMatch(re2::StringPiece(value.data(), value.size()), *kRandomUuid);
}

void DropAttemptHeaders(Request& request) {
  request.headers = EndToEndHeaders(request.headers);
  for (const char* name : kRewrittenHeaders) request.headers.Remove(name);
  for (const char* name : kAttemptHeaders) request.headers.Remove(name);
  request.headers.Add("user-agent", "sandy");
  request.headers.Add("accept-encoding", "identity");
}

absl::StatusOr<std::string> FormOf(const ServerAddress& server, const Request& sent,
                                   const Request& shown) {
  const std::string literal = FormText(server, sent);
  for (const absl::string_view stand_in : {kTokenStandIn, kTimeStandIn}) {
    if (!absl::StrContains(literal, stand_in)) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        "the request holds ", stand_in, ", which an approval shows in place of a value that ",
        "differs each time; let the client fill that value in"));
  }
  std::string form = FormText(server, shown);
  if (form.size() > kMaxApprovalBytes) return TooLargeToApprove();
  return form;
}

absl::Status TooLargeToApprove() {
  return absl::InvalidArgumentError(absl::StrCat(
      "the request needs approval, and an approver must be shown all of it, but it is over the ",
      "limit of ", kMaxApprovalBytes / kMiB, " MiB; make a smaller change, or ask an operator to ",
      "allow this action without approval"));
}

absl::StatusOr<std::string> EgressForm(const ServerAddress& server, Request& request) {
  DropAttemptHeaders(request);
  Request shown = request;
  if (IsGeneratedToken(shown.headers.Get("idempotency-key")))
    shown.headers.Set("idempotency-key", kTokenStandIn);
  return FormOf(server, request, shown);
}

absl::StatusOr<std::string> KubernetesForm(const ServerAddress& server, Request& request) {
  const std::string type = MediaType(request.headers);
  if (!request.body.empty() && (absl::EndsWith(type, "protobuf") || absl::EndsWith(type, "cbor"))) {
    return absl::InvalidArgumentError(
        "the request needs approval, and its body is binary, which an approver cannot read. Send "
        "JSON. For `kubectl create KIND ...`, add `--dry-run=client -o json | kubectl create -f "
        "-`");
  }
  DropAttemptHeaders(request);
  for (const char* name : kKubectlHeaders) request.headers.Remove(name);
  Request shown = request;
  HideRestartTime(shown);
  return FormOf(server, request, shown);
}

}  // namespace sandy::gateway
