#include "sandyd/mcp_servers/masker.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "lib/base/limits.h"
#include "sandyd/gateways/masking_names.h"

namespace sandy {
namespace {

using gateway::MaskTexts;

// Far more than a server's config entry can produce. They are bounded because every request's path
// is searched for these secrets.
constexpr size_t kMaxSecretsBytes = 2 * kMiB;
constexpr size_t kMaxSecrets = 10'000;

}  // namespace

absl::StatusOr<ServerMasker> ServerMasker::Make(const ServerPlan& plan,
                                                std::shared_ptr<GatewayLink> gateway) {
  ServerMasker masker;
  masker.gateway_ = std::move(gateway);
  masker.names_ = MaskingNamesOf(plan.grant);

  MaskTexts request;
  request.set_rules(MaskTexts::LIST_SECRETS);
  *request.mutable_names() = masker.names_;
  const v1::McpServer& server = plan.server;
  std::vector<std::string> settings;
  if (server.has_remote()) {
    settings.push_back(server.remote().url());
    request.add_known_secrets("url=" + server.remote().url());
  }
  for (const v1::McpHeader& header : server.remote().headers()) {
    masker.secrets_.insert(masker.secrets_.end(), header.secrets().begin(), header.secrets().end());
  }
  for (const v1::McpVariable& variable : server.env()) {
    settings.push_back(absl::StrCat(variable.name(), "=", variable.value()));
    if (!variable.hosts().empty()) masker.secrets_.push_back(variable.value());
    if (variable.from_reference()) request.add_known_secrets(settings.back());
  }
  settings.insert(settings.end(), server.args().begin(), server.args().end());

  ASSIGN_OR_RETURN(const MaskedTexts found,
                   masker.gateway_->Mask(request, absl::StrJoin(settings, std::string(1, '\0'))));
  if (found.count == 0) return masker;
  for (const absl::string_view secret : absl::StrSplit(found.texts, '\0')) {
    if (found.texts.size() > kMaxSecretsBytes || masker.secrets_.size() == kMaxSecrets) {
      return absl::OutOfRangeError("its entry in the manifest holds too many secrets to mask");
    }
    masker.secrets_.emplace_back(secret);
  }
  return masker;
}

absl::StatusOr<MaskedTexts> ServerMasker::Mask(std::string texts, bool all_rules) const {
  if (!all_rules && secrets_.empty()) return MaskedTexts{std::move(texts)};
  MaskTexts request;
  request.set_rules(all_rules ? MaskTexts::ALL : MaskTexts::KNOWN_SECRETS_ONLY);
  *request.mutable_names() = names_;
  request.mutable_known_secrets()->Assign(secrets_.begin(), secrets_.end());
  return gateway_->Mask(std::move(request), std::move(texts));
}

MaskedTexts ServerMasker::MaskWords(std::string words, bool all_rules) const {
  absl::StatusOr<MaskedTexts> masked = Mask(std::move(words), all_rules);
  if (masked.ok()) return *std::move(masked);
  return {absl::StrCat("(its words are withheld: ", masked.status().message(), ")")};
}

}  // namespace sandy
