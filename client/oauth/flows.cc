#include "client/oauth/flows.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "lib/base/crypto.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::oauth {
namespace {

constexpr absl::Duration kUserWait = absl::Minutes(15);
constexpr absl::Duration kPollStep = absl::Seconds(5);

std::string RandomWord() { return absl::WebSafeBase64Escape(RandomBytes(32)); }

absl::Status PollForDeviceTokens(const Flow& flow, const client::Json& offer) {
  const int64_t seconds = SecondsMember(offer, "interval");
  absl::Duration interval = seconds > 0 ? absl::Seconds(seconds) : kPollStep;
  for (const absl::Time deadline = After(kUserWait); After(interval) < deadline;) {
    absl::SleepFor(interval);
    absl::Status asked =
        flow.client.RequestTokens({{"grant_type", kDeviceGrant},
                                   {"device_code", client::StringMember(offer, "device_code")}});
    const std::string code = ErrorCodeOf(asked);
    if (code != "authorization_pending" && code != "slow_down") return asked;
    if (code == "slow_down") interval += kPollStep;
  }
  return absl::DeadlineExceededError("nobody entered the code; try again");
}

}  // namespace

std::string ChallengeFor(const std::string& verifier) {
  return absl::WebSafeBase64Escape(absl::HexStringToBytes(Sha256Hex(verifier)));
}

absl::StatusOr<std::string> CodeIn(const Form& redirect, const Provider& provider) {
  // First, because even an error from another issuer must not be shown.
  if ((provider.sends_issuer || redirect.contains("iss")) &&
      FieldOf(redirect, "iss") != provider.issuer) {
    return absl::PermissionDeniedError(absl::StrCat("the redirect does not name ",
                                                    Quote(provider.issuer),
                                                    " as its issuer, so Sandy does not use it"));
  }
  if (redirect.contains("error")) {
    const std::string description = FieldOf(redirect, "error_description");
    return absl::PermissionDeniedError(
        absl::StrCat("the provider answered ", Quote(FieldOf(redirect, "error")),
                     description.empty() ? "" : ": " + Quote(description)));
  }
  std::string code = FieldOf(redirect, "code");
  if (code.empty()) return absl::AbortedError("the redirect has no code; try again");
  return code;
}

absl::Status AuthorizeInBrowser(const Flow& flow, const RedirectReceiver& receiver, int input) {
  const std::string state = RandomWord();
  const std::string verifier = RandomWord();
  // OpenID Connect ignores offline_access unless the user is asked for consent.
  const bool is_offline = absl::StrContains(" " + flow.login.scope + " ", " offline_access ");
  const Form request = {{"response_type", "code"},
                        {"client_id", flow.login.client_id},
                        {"redirect_uri", receiver.uri()},
                        {"state", state},
                        {"code_challenge", ChallengeFor(verifier)},
                        {"code_challenge_method", "S256"},
                        {"resource", flow.login.resource},
                        {"scope", flow.login.scope},
                        {"prompt", is_offline ? "consent" : ""}};
  ASSIGN_OR_RETURN(Url page, Url::Parse(flow.provider.authorization_endpoint));
  absl::StrAppend(&page.query, page.query.empty() ? "" : "&", EncodeForm(request));
  flow.say(absl::StrCat(
      "Open this address in a browser:\n\n  ", page.Text(),
      "\n\nIf the browser is on another machine, it will end on a page that does not load.\n"
      "Copy that page's address, paste it here, and press Enter."));

  ASSIGN_OR_RETURN(const Form redirect, receiver.Await(state, input, After(kUserWait), flow.say));
  ASSIGN_OR_RETURN(const std::string code, CodeIn(redirect, flow.provider));
  return flow.client.RequestTokens({{"grant_type", "authorization_code"},
                                    {"code", code},
                                    {"code_verifier", verifier},
                                    {"redirect_uri", receiver.uri()}});
}

absl::Status AuthorizeWithDeviceCode(const Flow& flow) {
  ASSIGN_OR_RETURN(const client::Json offer, flow.client.Post(flow.provider.device_endpoint,
                                                              {{"scope", flow.login.scope},
                                                               {"resource", flow.login.resource}}));
  const absl::StatusOr<Url> page = Url::Parse(client::StringMember(offer, "verification_uri"));
  RETURN_IF_ERROR(Annotate(page.ok() ? flow.web.Check(*page) : page.status(),
                           "the provider's verification_uri"));
  flow.say(absl::StrCat("Open this address in a browser on any machine:\n\n  ", page->Text(),
                        "\n\nEnter the code ", Quote(client::StringMember(offer, "user_code")),
                        " there."));
  return PollForDeviceTokens(flow, offer);
}

}  // namespace sandy::oauth
