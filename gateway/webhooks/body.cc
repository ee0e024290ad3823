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

WebhookJson SlackBody(const CallWebhook& call) {
  const std::string heading = absl::StrCat(
      "Sandy on ", SlackField(call.sandy_host()), " has ", call.requests_size(),
      call.requests_size() == 1 ? " request that needs" : " requests that need", " approval.");
  // Notifications show `text`, which Slack does format. So it has nothing that a requester chose.
  WebhookJson body = {{"text", heading + " Run: sandyctl approval list"},
                      {"unfurl_links", false},
                      {"unfurl_media", false}};
  body["blocks"].push_back(SlackBlock(heading));
  for (const CallWebhook::Request& request : call.requests()) {
    const std::string resource =
        request.resource().empty() ? "" : "\nResource: " + SlackField(request.resource());
    body["blocks"].push_back(SlackBlock(absl::StrCat(
        "Requester: ", SlackField(request.requester()), "\nAction: ", SlackField(request.action()),
        "\nTarget: ", SlackField(request.target()), resource, "\nExpires: ", ExpiryOf(request),
        "\nTo see it: ", CommandFor(request))));
  }
  return body;
}

}  // namespace

std::string WebhookBody(const CallWebhook& call) {
  return (call.is_slack() ? SlackBody(call) : PlainBody(call))
      .dump(-1, ' ', /*ensure_ascii=*/false, WebhookJson::error_handler_t::replace);
}

}  // namespace sandy::gateway
