#include "mcp-http/pages/keys.h"

#include <algorithm>
#include <map>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "mcp-http/pages/paths.h"

namespace sandy::front::pages {
namespace {

// Long enough to stay within the rate that other hosts allow this one, whoever asks it.
constexpr std::chrono::milliseconds kKeysKeptFor(200);

bool HoldsKeys(const absl::StatusOr<client::HttpReply>& answer) {
  return answer.ok() && answer->status == 200 &&
         absl::StartsWith(answer->body, "-----BEGIN PUBLIC KEY-----\n") &&
         absl::EndsWith(answer->body, "-----END PUBLIC KEY-----\n");
}

}  // namespace

http::Response KeysOfThisHost(const RequestContext& context) {
  return {200, {{"Content-Type", "text/plain"}}, absl::StrJoin(context.settings.public_keys(), "")};
}

http::Response KeysOfAllHosts::Get(const RequestContext& context, const Peers& peers) {
  const absl::MutexLock lock(&mutex_);
  if (std::chrono::steady_clock::now() >= stale_at_) {
    last_ = Collect(context, peers);
    // A visitor who leaves cancels the requests, and that failure is theirs alone.
    if (!context.exchange.left().stop_requested())
      stale_at_ = std::chrono::steady_clock::now() + kKeysKeptFor;
  }
  return last_;
}

http::Response KeysOfAllHosts::Collect(const RequestContext& context, const Peers& peers) {
  http::Response all = KeysOfThisHost(context);
  // In the order of the hosts' names, so that every host gives the same file.
  std::map<std::string, std::string> by_host = {{peers.self(), std::exchange(all.body, "")}};
  const auto& hosts = context.settings.hosts();
  for (const auto& [host, answer] : peers.AskOthers(context, kHostKeysPath)) {
    if (!HoldsKeys(answer)) {
      // A stranger is not told the host's address.
      return WithRetryAdvice(http::Response::Text(
          503, absl::StrCat("Host ", std::ranges::find(hosts, host) - hosts.begin() + 1, " of ",
                            hosts.size(), " did not give its keys, so the file would be ",
                            "incomplete. Try again soon.")));
    }
    by_host[host] = answer->body;
  }
  for (const auto& [host, keys] : by_host) all.body += keys;
  return std::move(all).With("Content-Disposition", "attachment; filename=\"sandy-keys.pem\"");
}

}  // namespace sandy::front::pages
