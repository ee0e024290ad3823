// Collects the accounts and buckets that the values of a request name.
#pragma once

#include <map>
#include <set>
#include <string>

#include <absl/strings/string_view.h>

namespace sandy::gateway {

class OwnerNames {
 public:
  // Collection stops past these limits, which keep an Intent well below sandyd's message size
  // limit.
  static constexpr size_t kMaxAccounts = 100;
  static constexpr size_t kMaxBuckets = 32;

  // Every ARN and S3 location anywhere in `text`, also under percent escapes.
  void AddText(absl::string_view text);
  // Only the ARNs that a query could read from. Any other is a value that it searches for.
  void AddQuerySources(absl::string_view query);
  // Only the S3 locations.
  void AddS3Locations(absl::string_view text);
  // Lambda takes "ACCOUNT:function:NAME", and other tails of an ARN.
  void AddPartialArn(absl::string_view text);

  // These take a parameter whose entire value is an account, a bucket, a queue URL and so on.
  void AddAccount(absl::string_view value);
  void AddBucket(absl::string_view value);
  void AddBucketName(const std::string& name);  // Taken verbatim. It may be empty.
  void AddAccessPointHost(absl::string_view label);
  void AddCopySource(absl::string_view value);
  void AddQueueUrl(absl::string_view value);
  // False if it is not the URL of an S3 object.
  [[nodiscard]] bool AddObjectUrl(absl::string_view value);

  const std::set<std::string>& accounts() const { return accounts_; }
  // Maps each access point to its owner, and each bucket to an empty string.
  const std::map<std::string, std::string>& buckets() const { return buckets_; }
  // Whether some value names a resource whose owner could not be determined.
  bool unclear() const { return unclear_; }
  bool too_many() const { return accounts_.size() > kMaxAccounts || buckets_.size() > kMaxBuckets; }

 private:
  void AddArns(absl::string_view text);
  void AddAccountDigits(absl::string_view text);
  void AddAccessPoint(const std::string& name, const std::string& account);

  std::set<std::string> accounts_;
  std::map<std::string, std::string> buckets_;
  bool unclear_ = false;
};

}  // namespace sandy::gateway
