#include "client/credentials/access_cache.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"

namespace sandy::client {
namespace {

void AddPairs(const std::map<std::string, std::string>& pairs, Sha256& hash) {
  hash.UpdateField(absl::StrCat(pairs.size()));
  for (const auto& [name, value] : pairs) {
    hash.UpdateField(name);
    hash.UpdateField(value);
  }
}

}  // namespace

void AccessCache::Keep(const std::string& key, const google::protobuf::MessageLite& value,
                       int64_t expires_at_ms) {
  const absl::Time until =
      std::min(clock_() + kMaxAge, absl::FromUnixMillis(expires_at_ms) - kMinLifetime);
  const std::lock_guard lock(mutex_);
  entries_.erase(key);
  if (until > clock_()) entries_[key] = {value.SerializeAsString(), until};
}

bool AccessCache::Find(const std::string& key, google::protobuf::MessageLite& value) {
  const std::lock_guard lock(mutex_);
  const Entry* const entry = Fresh(key);
  return entry != nullptr && value.ParseFromString(entry->value);
}

void AccessCache::Clear() {
  const std::lock_guard lock(mutex_);
  entries_.clear();
}

const AccessCache::Entry* AccessCache::Fresh(const std::string& key) {
  std::erase_if(entries_, [now = clock_()](const auto& each) { return each.second.until <= now; });
  const auto found = entries_.find(key);
  return found != entries_.end() ? &found->second : nullptr;
}

bool MayHaveStaleCredentials(const v1::RunResult& result) {
  return result.exit_code() != 0 && result.outcome() != v1::RunResult::TYPE_ERROR &&
         (!result.accounts().empty() || !result.kubernetes_contexts().empty());
}

std::string CacheKey(const std::string& profile, const AwsConfig& config) {
  Sha256 hash;
  hash.UpdateField(profile);
  for (const auto& [name, settings] : config.profiles) {
    hash.UpdateField(name);
    AddPairs(settings.config, hash);
    AddPairs(settings.credentials, hash);
  }
  return "profile " + hash.FinishHex();
}

std::string CacheKey(const KubeContext& context) {
  const auto& [server, ca, tls_server_name, plugin_config, proxy_url, cluster_fault] =
      context.cluster;
  const auto& [token, token_file, certificate, key, plugin, oidc_token, user_fault] = context.user;
  Sha256 hash;
  for (const std::string& field :
       {context.name, context.default_namespace, server, ca.base64, ca.file, tls_server_name,
        plugin_config, cluster_fault, token, token_file, certificate.base64, certificate.file,
        key.base64, key.file, user_fault, proxy_url, oidc_token.value_or("")}) {
    hash.UpdateField(field);
  }
  for (const std::string& path : {ca.file, token_file, certificate.file, key.file}) {
    if (!path.empty()) hash.UpdateField(ReadSettingsFile(path).value_or(std::nullopt).value_or(""));
  }
  if (plugin) {
    hash.UpdateField(
        absl::StrCat(plugin->wants_cluster, plugin->needs_terminal, plugin->api_version));
    AddPairs(plugin->environment, hash);
    for (const std::string& word : plugin->argv) hash.UpdateField(word);
  }
  return "context " + hash.FinishHex();
}

}  // namespace sandy::client
