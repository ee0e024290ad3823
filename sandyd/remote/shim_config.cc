#include "sandyd/remote/shim_config.h"

#include <sys/stat.h>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/remote_layout.h"
#include "lib/base/trusted_path.h"
#include "sandyd/secrets/secret_file.h"

namespace sandy {
namespace {

constexpr size_t kMaxConfigFiles = 8;
constexpr size_t kMaxConfigFileBytes = 1 * kMiB;

// Only a file that any account may read is copied, so that a secret which lies beside the config
// by mistake stays out of the jail.
absl::StatusOr<std::string> ReadPublicFile(const std::string& path) {
  ASSIGN_OR_RETURN(std::string text, ReadProjectedFile(path, kMaxConfigFileBytes));
  struct stat info = {};
  RETURN_IF_ERROR(Sys(stat(path.c_str(), &info), path));
  if ((info.st_mode & S_IROTH) != 0) return text;
  return absl::PermissionDeniedError(
      absl::StrCat(path, " may hold a secret, as not everyone can read it; put each secret in a ",
                   "config_variable, and run: chmod 644 ", path));
}

// The config, and the other JSON files beside it, of which one is its manifest.
absl::StatusOr<std::vector<std::string>> ConfigFileNames(const std::string& config) {
  // Each file is checked by itself, with the folders that lead to it.
  RETURN_IF_ERROR(OpenTrusted(config).status());
  ASSIGN_OR_RETURN(const UniqueFd folder, Open(DirName(config) + "/", O_PATH | O_DIRECTORY));
  ASSIGN_OR_RETURN(std::vector<std::string> names, ListDirectory(folder.get()));
  std::erase_if(names, [](const std::string& name) { return !absl::EndsWith(name, ".json"); });
  if (names.size() <= kMaxConfigFiles) return names;
  return absl::OutOfRangeError(
      absl::StrCat(DirName(config), " holds over ", kMaxConfigFiles,
                   " JSON files; give the config and its manifest a folder of their own"));
}

}  // namespace

ShimConfig ShimConfig::Read(const v1::McpGrant& mcp) {
  ShimConfig config;
  if (mcp.config().empty()) return config;
  config.path = absl::StrCat("/", remote::kConfigFolder, "/", BaseName(mcp.config()));
  const auto add = [&config](const char* folder, const std::string& name,
                             absl::StatusOr<std::string> text) {
    if (text.ok()) {
      config.files[absl::StrCat(folder, "/", name)] = *std::move(text);
    } else {
      config.problems.push_back(Message(text.status()));
    }
  };
  const absl::StatusOr<std::vector<std::string>> names = ConfigFileNames(mcp.config());
  if (!names.ok()) {
    config.problems.push_back(Message(names.status()));
    return config;
  }
  for (const std::string& name : *names) {
    add(remote::kConfigFolder, name, ReadPublicFile(DirName(mcp.config()) + "/" + name));
  }
  for (const v1::ConfigVariable& variable : mcp.config_variable()) {
    add(remote::kVariablesFolder, variable.name(), ReadSecretFile(variable.file()));
  }
  return config;
}

std::string ShimConfig::Digest() const {
  Sha256 hash;
  hash.UpdateField(path);
  for (const auto& [name, text] : files) {
    hash.UpdateField(name);
    hash.UpdateField(text);
  }
  return hash.FinishHex();
}

}  // namespace sandy
