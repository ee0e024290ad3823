#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "lib/base/status.h"
#include "sandy/v1/evidence.pb.h"

struct evp_pkey_st;

namespace sandy {

// The Ed25519 key with which this host signs receipts and the audit log's heads. Its folder has the
// private key in `signing.key`, and the public half of every key so far in `public.pem`.
// Thread-safe.
class HostKey {
 public:
  // Makes a key if there is none.
  static absl::StatusOr<std::unique_ptr<HostKey>> Open(const std::string& folder);

  explicit HostKey(std::string folder) : folder_(std::move(folder)) {}

  // Returns a DSSE envelope, as JSON.
  absl::StatusOr<std::string> Sign(const v1::Statement& statement) const;
  // `head` is "SEQ:HASH". Returns the signature in hex.
  absl::StatusOr<std::string> SignHead(absl::string_view head) const;

  // In PEM. The first is the current one.
  std::vector<std::string> PublicKeys() const;
  std::string id() const;

  absl::Status Rotate();

 private:
  // Publishes the key's public half, and signs with it from now on.
  absl::Status Use(const std::string& private_hex, bool is_new)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<v1::Envelope::Signature> SignText(const std::string& text) const;

  const std::string folder_;
  mutable absl::Mutex mutex_;
  std::shared_ptr<evp_pkey_st> key_ ABSL_GUARDED_BY(mutex_);
  std::string id_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::string> public_keys_ ABSL_GUARDED_BY(mutex_);
};

// A statement about one file, with no predicate yet.
v1::Statement StatementAbout(const std::string& name, const std::string& sha256,
                             const char* predicate_type);

// Compact JSON, in Protobuf's standard mapping.
absl::StatusOr<std::string> ToJsonText(const google::protobuf::Message& message);

}  // namespace sandy
