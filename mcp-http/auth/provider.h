#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include <absl/time/time.h>
#include <nlohmann/json.hpp>

#include "client/common/http_client.h"
#include "mcp-http/auth/key_set.h"
#include "sandy/v1/remote.pb.h"

namespace sandy::front {

// The policy's OpenID provider: its endpoints and its keys, which are fetched when they are first
// needed and kept fresh. A provider that cannot be reached is UNAVAILABLE. Thread-safe.
class Provider {
 public:
  struct Published {
    std::string issuer;
    // From its discovery document. Each is empty, or is https unless the issuer itself is not.
    std::string authorization_endpoint;
    std::string token_endpoint;
    mcp::Json document;
    KeySet keys;
    absl::Time fetched_at;
  };

  absl::StatusOr<std::shared_ptr<const Published>> Get(const v1::FrontSettings& settings);

  // Checks only a JWT's signature. A token that no known key made has the keys fetched again, as
  // the provider may have a new one. UNAUTHENTICATED if it is not the provider's.
  absl::StatusOr<SignedToken> Verify(const v1::FrontSettings& settings, const std::string& token);

  // Sends a request to one of its endpoints, under the policy's CAs and with limits.
  static absl::StatusOr<client::HttpReply> Send(const v1::FrontSettings& settings,
                                                client::HttpRequest request);

 private:
  std::shared_ptr<const Published> Current(const std::string& issuer);
  // Fetches again, unless another thread has replaced `seen`, or there have been too many fetches.
  void Refresh(const v1::FrontSettings& settings, const Published* seen);

  std::mutex fetch_mutex_;
  absl::Time fetches_paid_at_ = absl::InfinitePast();  // Guarded by fetch_mutex_.
  std::atomic<bool> is_down_ = false;
  std::mutex mutex_;
  std::shared_ptr<const Published> published_;
};

}  // namespace sandy::front
