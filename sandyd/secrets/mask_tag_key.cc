#include "sandyd/secrets/mask_tag_key.h"

#include <unistd.h>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "sandyd/secrets/secret_file.h"

namespace sandy {
namespace {

constexpr size_t kKeyBytes = 32;

}  // namespace

absl::StatusOr<MaskTagKey> MaskTagKey::Open(const std::string& path) {
  if (access(path.c_str(), F_OK) < 0 && errno == ENOENT) {
    RETURN_IF_ERROR(ReplaceFile(path, RandomHex(kKeyBytes) + "\n", 0600));
  }
  ASSIGN_OR_RETURN(const std::string key, ReadSecretFile(path));
  if (key.size() == 2 * kKeyBytes) return MaskTagKey(key);
  return absl::DataLossError(
      absl::StrCat(path, " does not hold a key of ", 2 * kKeyBytes,
                   " hex digits; remove it to have a new one made, which changes all masks' tags"));
}

std::string MaskTagKey::ForUser(uid_t uid) const {
  Sha256 hash;
  hash.UpdateField(key_);
  hash.UpdateField(absl::StrCat(uid));
  return absl::HexStringToBytes(hash.FinishHex());
}

}  // namespace sandy
