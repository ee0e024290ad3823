#include "policy/webhooks.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/hosts.h"
#include "policy/egress.h"
#include "policy/text_checks.h"

namespace sandy::policy {
namespace {

constexpr int kMaxWebhooks = 8;
constexpr size_t kMaxWebhookUrlBytes = 2048;

absl::Status CheckWebhook(const v1::Webhook& webhook, const ConfigLocation& location) {
  RETURN_IF_ERROR(location.Require(webhook.url().empty() != webhook.url_file().empty(), "url",
                                   "give either a url or a url_file"));
  RETURN_IF_ERROR(location.Require(v1::Webhook::Format_IsValid(webhook.format()), "format",
                                   "use JSON or SLACK"));
  if (!webhook.connect_to().empty()) {
    RETURN_IF_ERROR(
        location.Check("connect_to", Endpoint::ParseHostPort(webhook.connect_to()).status()));
  }
  RETURN_IF_ERROR(location.Each(
      "private_cidrs", webhook.private_cidrs(),
      [](const std::string& text) { return Cidr::Parse(text).has_value(); },
      "is not a range such as 10.0.0.0/8, with no bit set past its length"));
  if (webhook.url().empty()) {
    return location.Require(IsAbsolute(webhook.url_file()), "url_file", "must be an absolute path");
  }
  return location.Check("url", WebhookUrl::Parse(webhook.url(), webhook).status());
}

}  // namespace

absl::StatusOr<WebhookUrl> WebhookUrl::Parse(absl::string_view url, const v1::Webhook& webhook) {
  const size_t scheme = url.find("://");
  const size_t end_of_host =
      scheme == url.npos ? 0 : std::min(url.find_first_of("/?", scheme + 3), url.size());
  const absl::StatusOr<Endpoint> server = Endpoint::Parse(url.substr(0, end_of_host));
  const absl::string_view rest = url.substr(end_of_host);
  if (!server.ok() || url.size() > kMaxWebhookUrlBytes ||
      !(rest.empty() || IsMadeOf(rest, "-._~%!$&'()*+,;=:@/?"))) {
    return absl::InvalidArgumentError(
        "must be https://HOST[:PORT][/PATH][?QUERY], with no user name, fragment or space, in at "
        "most 2048 bytes");
  }
  WebhookUrl parsed = {*server, absl::StrCat(absl::StartsWith(rest, "/") ? "" : "/", rest)};
  if (server->tls || parsed.server.IsLoopback() || !webhook.connect_to().empty()) return parsed;
  return absl::InvalidArgumentError(
      "would be sent in the clear; use https, or else a loopback address or connect_to");
}

absl::Status CheckWebhooks(const v1::Approvers& approvers, const ConfigLocation& location) {
  RETURN_IF_ERROR(location.Require(approvers.webhook_size() <= kMaxWebhooks, "webhook",
                                   absl::StrCat("a grant can have ", kMaxWebhooks, " webhooks")));
  for (int i = 0; i < approvers.webhook_size(); ++i) {
    RETURN_IF_ERROR(CheckWebhook(approvers.webhook(i), location.Enter("webhook", i)));
  }
  return absl::OkStatus();
}

std::string HideUrlPaths(std::string text) {
  for (size_t at = text.find("://"); at != text.npos; at = text.find("://", at + 1)) {
    const size_t end = std::min(text.find_first_of("\" ", at), text.size());
    const size_t path = text.find_first_of("/?", at + 3);
    if (path < end) text.replace(path, end - path, "/...");
  }
  return text;
}

}  // namespace sandy::policy
