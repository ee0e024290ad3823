#pragma once

#include "gateway/filters/filter.h"
#include "gateway/filters/secret_scanner.h"

namespace sandy::gateway {

// Ends a reply before it shows a secret that the gateway itself added to the request.
class SecretScanFilter final : public Filter {
 public:
  explicit SecretScanFilter(const SecretScanner& scanner) : scanner_(scanner) {}

  absl::Status Apply(std::string& piece, bool last) override {
    std::optional<std::string> safe = scanner_.Pass(piece, last);
    if (!safe) return absl::UnavailableError("the reply was cut off, as it shows a secret");
    piece = *std::move(safe);
    return absl::OkStatus();
  }

 private:
  StreamSecretScanner scanner_;
};

}  // namespace sandy::gateway
