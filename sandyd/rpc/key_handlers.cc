#include "sandyd/rpc/key_handlers.h"

namespace sandy::handlers {

v1::HostKeys GetKeys(const Daemon& daemon) {
  v1::HostKeys keys;
  for (std::string& pem : daemon.host_key->PublicKeys()) keys.add_public_keys(std::move(pem));
  return keys;
}

absl::StatusOr<v1::HostKeys> RotateKey(const Daemon& daemon, const AdmittedCall& call) {
  RETURN_IF_ERROR(
      daemon.audit->Append("key_rotate", call.Subject(), {{"retired", daemon.host_key->id()}})
          .status());
  RETURN_IF_ERROR(daemon.host_key->Rotate());
  return GetKeys(daemon);
}

}  // namespace sandy::handlers
