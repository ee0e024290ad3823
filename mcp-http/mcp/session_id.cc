#include "mcp-http/mcp/session_id.h"

#include <vector>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "lib/base/crypto.h"
#include "lib/base/text.h"
#include "lib/mcp/revision.h"

namespace sandy::front {
namespace {

constexpr size_t kMaxClientNameBytes = 100;

std::string OwnerDigest(const v1::RemoteUser& user, absl::string_view rest) {
  Sha256 hash;
  hash.UpdateField(user.issuer());
  hash.UpdateField(user.subject());
  hash.UpdateField(rest);
  return hash.FinishHex().substr(0, 16);
}

}  // namespace

std::string NewSessionId(const v1::RemoteUser& user, const Conversation& conversation) {
  const std::string rest =
      absl::StrCat(RandomHex(16), ".", conversation.revision, ".",
                   absl::WebSafeBase64Escape(Utf8Prefix(conversation.client, kMaxClientNameBytes)));
  return absl::StrCat(OwnerDigest(user, rest), ".", rest);
}

std::optional<Conversation> ReadSessionId(const v1::RemoteUser& user, const std::string& id) {
  const std::vector<std::string> parts = absl::StrSplit(id, '.');
  std::string client;
  if (parts.size() != 4 || parts[0] != OwnerDigest(user, id.substr(parts[0].size() + 1)) ||
      !mcp::ParseRevision(parts[2]) || !absl::WebSafeBase64Unescape(parts[3], &client)) {
    return std::nullopt;
  }
  return Conversation{parts[2], ToValidUtf8(client)};
}

}  // namespace sandy::front
