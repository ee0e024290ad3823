// The image's table of AWS operations, with what each does according to AWS and the SDK's schemas.
// guest/builder/access.ts writes it, and aws_actions.h corrects it.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

namespace sandy::policy {

// From the most lenient to the strictest.
enum class AwsLevel : uint8_t {
  kRead,
  kSecret,     // Reads, and the reply can hold a password, key or token.
  kConsuming,  // Reads, and removes the item, so its real consumer never gets it.
  kOutbound,   // Reads, by having AWS contact a host of the caller's choice.
  kComputing,  // Runs a model or the account's own code on the caller's input.
  kWrite,
  kUnknown,
  kUnsigned,  // Acts for whoever's token or password it carries, and not for the keys that sign it.
  kCredentials,  // The reply holds keys or a token that work against AWS from anywhere.
};

class AwsAccessTable {
 public:
  // Lines of "service:Operation level". A table that was never parsed knows no operation.
  static absl::StatusOr<AwsAccessTable> Parse(absl::string_view text);

  // Takes "service:Operation" in any letter case. kUnknown if there is no such line.
  AwsLevel Level(absl::string_view action) const;

  const std::map<std::string, AwsLevel>& levels() const { return levels_; }

 private:
  std::map<std::string, AwsLevel> levels_;  // By action, in lower case.
};

}  // namespace sandy::policy
