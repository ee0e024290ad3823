// The webhooks of a grant's `approvers`. Any part of a webhook's URL may be a secret, so no error
// here quotes one.
#pragma once

#include <string>

#include "policy/config_location.h"
#include "policy/endpoint.h"

namespace sandy::policy {

struct WebhookUrl {
  // `url` is the webhook's own, or the text of its `url_file`.
  static absl::StatusOr<WebhookUrl> Parse(absl::string_view url, const v1::Webhook& webhook);

  Endpoint server;     // With no path.
  std::string target;  // The path and the query, as they are written.
};

absl::Status CheckWebhooks(const v1::Approvers& approvers, const ConfigLocation& location);

// Cuts each URL in `text` short after its host.
std::string HideUrlPaths(std::string text);

}  // namespace sandy::policy
