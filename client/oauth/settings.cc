#include "client/oauth/settings.h"

#include <set>

#include "lib/base/crypto.h"

namespace sandy::oauth {
namespace {

constexpr size_t kNameDigits = 32;

}  // namespace

std::string LoginsFolder(const client::Environment& environment) {
  return client::ExpandHome(environment, "~/.local/state/sandy/logins");
}

std::string LoginName(const std::string& url, const Settings& settings) {
  Sha256 hash;
  hash.UpdateField(settings.client_id);
  hash.UpdateField(settings.secret_variable);
  hash.UpdateField(settings.token_url);
  for (const std::string& scope : std::set(settings.scopes.begin(), settings.scopes.end())) {
    hash.UpdateField(scope);
  }
  return LoginNamePrefix(url) + hash.FinishHex().substr(0, kNameDigits);
}

std::string LoginNamePrefix(const std::string& url) {
  return Sha256Hex(url).substr(0, kNameDigits) + "-";
}

}  // namespace sandy::oauth
