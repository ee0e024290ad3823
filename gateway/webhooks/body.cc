#include "gateway/webhooks/body.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::gateway {
namespace {

using WebhookJson = nlohmann::ordered_json;

// Slack refuses a whole message if one block has over 3,000 characters. A block has four such
// fields.
constexpr size_t kMaxSlackFieldBytes = 600;

std::string ExpiryOf(const CallWebhook::Request& request) {
  return FormatTimestamp(absl::FromUnixMillis(request.expires_at_ms()));
}

std::string CommandFor(const CallWebhook::Request& request) {
  return "sandyctl approval show " + request.id();
}

std::string LinkFor(const CallWebhook& call, const CallWebhook::Request& request) {
  return absl::StrCat(call.pages_url(), "/approvals/", request.id());
}

WebhookJson PlainBody(const CallWebhook& call) {
  WebhookJson body = {{"event", "approval_requested"}, {"host", call.sandy_host()}};
  for (const CallWebhook::Request& request : call.requests()) {
    body["approvals"].push_back({{"id", request.id()},
                                 {"requester", request.requester()},
                                 {"action", request.action()},
                                 {"target", request.target()},
                                 {"resource", request.resource()},
                                 {"expiresAt", ExpiryOf(request)},
                                 {"command", CommandFor(request)}});
    if (!call.pages_url().empty()) body["approvals"].back()["url"] = LinkFor(call, request);
  }
  return body;
}

// One line, without the three characters of which Slack makes mentions and links.
std::string SlackField(absl::string_view text) {
  std::string field =
      absl::StrReplaceAll(Printable(text), {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
  if (field.size() <= kMaxSlackFieldBytes) return field;
  return absl::StrCat(Utf8Prefix(field, kMaxSlackFieldBytes), "...");
}

// Slack applies no formatting to plain_text.
WebhookJson SlackBlock(const std::string& text) {
  return {{"type", "section"},
          {"text", {{"type", "plain_text"}, {"text", text}, {"emoji", false}}}};
}

// Only formatted text can hold a link, so `url` must have nothing that a requester chose.
WebhookJson SlackLink(const std::string& url, const char* label) {
  return {{"type", "mrkdwn"},
          {"text", absl::StrCat("<", SlackField(url), "|", label, ">")},
          {"verbatim", true}};
}

WebhookJson SlackBody(const CallWebhook& call) {
  const std::string heading = absl::StrCat(
      "Sandy on ", SlackField(call.sandy_host()), " has ", call.requests_size(),
      call.requests_size() == 1 ? " request that needs" : " requests that need", " approval.");
  const bool has_pages = !call.pages_url().empty();
  const std::string hint = has_pages ? " Open: " + SlackField(call.pages_url() + "/approvals")
                                     : " Run: sandyctl approval list";
  // Notifications show `text`, which Slack does format. So it has nothing that a requester chose.
  WebhookJson body = {{"text", heading + hint}, {"unfurl_links", false}, {"unfurl_media", false}};
  body["blocks"].push_back(SlackBlock(heading));
  for (const CallWebhook::Request& request : call.requests()) {
    const std::string resource =
        request.resource().empty() ? "" : "\nResource: " + SlackField(request.resource());
    body["blocks"].push_back(SlackBlock(absl::StrCat(
        "Requester: ", SlackField(request.requester()), "\nAction: ", SlackField(request.action()),
        "\nTarget: ", SlackField(request.target()), resource, "\nExpires: ", ExpiryOf(request),
        has_pages ? "\nOn the host: " : "\nTo see it: ", CommandFor(request))));
    if (has_pages) {
      body["blocks"].back()["fields"].push_back(
          SlackLink(LinkFor(call, request), "Read it, and decide"));
    }
  }
  return body;
}

}  // namespace

std::string WebhookBody(const CallWebhook& call) {
  return (call.is_slack() ? SlackBody(call) : PlainBody(call))
      .dump(-1, ' ', /*ensure_ascii=*/false, WebhookJson::error_handler_t::replace);
}

}  // namespace sandy::gateway
