#include "client/config/secrets.h"

#include "lib/masking/known_secrets.h"

namespace sandy::config {

std::string MaskSetting(absl::string_view word) {
  masking::Finder finder;
  return masking::KnownSecrets(masking::FindSettingSecrets({std::string(word)}, finder))
      .Mask(word)
      .text;
}

}  // namespace sandy::config
