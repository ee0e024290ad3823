#include "client/import/target.h"

#include <algorithm>
#include <filesystem>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "client/config/document.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

namespace sandy::importer {
namespace {

using client::Json;

// A broken link counts, so that it is reported and not replaced.
bool IsPresent(const std::string& path) {
  std::error_code error;
  return std::filesystem::symlink_status(path, error).type() !=
         std::filesystem::file_type::not_found;
}

// A file that is already there is never adopted: its servers would get access without a review.
absl::StatusOr<Target> NewTarget(const std::string& flag) {
  Target target = Target::Empty(flag);
  target.is_new = true;
  config::Config& config = target.config;
  if (!IsPresent(config.dir)) {
    return absl::PermissionDeniedError(Printable(
        absl::StrCat("cannot create ", config.path, ", because its folder does not exist")));
  }
  for (const char* name : {"servers.json", "sandy-servers.json"}) {
    config.manifest_path = std::filesystem::path(config.dir) / name;
    if (config.manifest_path != config.path && !IsPresent(config.manifest_path)) return target;
  }
  return absl::PermissionDeniedError(Printable(absl::StrCat(
      "there is no ", config.path, ", and the names for a new manifest are taken; create it with ",
      R"({"mcp_servers": "FILE"})")));
}

}  // namespace

absl::Status RefusedFile(const absl::Status& fault, const std::string& file) {
  return WithCode(absl::StatusCode::kPermissionDenied, Annotate(fault, Printable(file)));
}

absl::StatusOr<UserFile> UserFile::Read(const std::string& path) {
  ASSIGN_OR_RETURN(std::string text, ReadFile(path, config::kMaxDocumentBytes));
  absl::StatusOr<Json> json = config::ParseDocument(text);
  RETURN_IF_ERROR(RefusedFile(json.status(), path));
  return UserFile{path, std::move(text), *std::move(json)};
}

absl::StatusOr<FileChange> UserFile::Rewrite() const {
  const std::string old = text.value_or("\n");
  const size_t line = std::min(old.find('\n'), old.size() - 1) + 1;
  const size_t width = std::min(old.find_first_not_of(" \t", line), old.size()) - line;
  std::string next = width == 0
                         ? json.dump(2)
                         : json.dump(static_cast<int>(std::min<size_t>(width, 8)), old[line]);
  next += "\n";
  if (absl::StrContains(old, "\r\n")) absl::StrReplaceAll({{"\n", "\r\n"}}, &next);
  if (absl::StartsWith(old, "\xEF\xBB\xBF")) next.insert(0, old, 0, 3);
  RETURN_IF_ERROR(RefusedFile(config::ParseDocument(next).status(), path + " as it would be"));
  return FileChange{path, std::move(next), text};
}

Target Target::Empty(const std::string& flag) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path named = fs::absolute(config::Find(flag).value_or("sandy.json"), ignored);
  const fs::path dir = fs::weakly_canonical(named.parent_path(), ignored);
  return {.config = {.path = dir / named.filename(), .dir = dir}};
}

absl::StatusOr<Target> Target::Load(const std::string& flag) {
  const std::optional<std::string> path = config::Find(flag);
  if (!path || !IsPresent(*path)) return NewTarget(flag);
  ASSIGN_OR_RETURN(config::Config config, config::Load(*path));
  return Target{.config = std::move(config)};
}

absl::StatusOr<Target> Target::Lock(const std::string& flag) {
  ASSIGN_OR_RETURN(const Target first, Load(flag));
  const std::string& manifest_path = first.config.manifest_path;
  ASSIGN_OR_RETURN(UniqueFd held, LockFolderOf(manifest_path));
  // Load it again, since another import may have changed or created it meanwhile.
  ASSIGN_OR_RETURN(Target target, Load(flag));
  target.lock = std::move(held);
  const config::Config& config = target.config;
  if (DirName(config.manifest_path) != DirName(manifest_path)) {
    return absl::AbortedError("the config was edited during the import; import again");
  }
  if (target.is_new) {
    target.settings.path = config.path;
    target.settings.json["mcp_servers"] = BaseName(config.manifest_path);
    target.manifest.path = config.manifest_path;
    return target;
  }
  target.named_as = config::Find(flag).value_or(config.path);
  ASSIGN_OR_RETURN(target.settings, UserFile::Read(config.path));
  ASSIGN_OR_RETURN(target.manifest, UserFile::Read(config.manifest_path));
  // The edits rely on these very documents being valid.
  ASSIGN_OR_RETURN(target.config, config::FromDocuments(target.named_as, target.settings.json,
                                                        target.manifest.json));
  return target;
}

absl::Status Target::CheckNames(const Plan& plan) const {
  for (const config::ServerConfig& server : plan.config.servers) {
    if (std::ranges::count(config.servers, server.name, &config::ServerConfig::name) == 0) continue;
    return absl::PermissionDeniedError(
        absl::StrCat(Printable(config.manifest_path), " already has a server named ", server.name,
                     "; remove that entry first, or import this one under another --name"));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<FileChange>> Target::Add(const Proposal& proposal, const Plan& plan) {
  RETURN_IF_ERROR(CheckNames(plan));
  for (const std::string& host : plan.new_hosts) {
    settings.json["sandbox"]["allowed_network"].push_back(host);
  }
  for (const std::string& path : plan.new_paths) {
    settings.json["sandbox"]["allowed_paths"].push_back(path);
  }
  for (const Json& entry : proposal.manifest.at("servers")) {
    manifest.json["servers"].push_back(entry);
  }
  // A new config holds only the plan, which has loaded already.
  if (!is_new) {
    RETURN_IF_ERROR(Annotate(config::FromDocuments(named_as, settings.json, manifest.json).status(),
                             "with this import the config would not load"));
  }
  std::vector<FileChange> changes;
  if (is_new || !plan.new_hosts.empty() || !plan.new_paths.empty()) {
    ASSIGN_OR_RETURN(changes.emplace_back(), settings.Rewrite());
  }
  ASSIGN_OR_RETURN(changes.emplace_back(), manifest.Rewrite());
  // After a crash between the two, the config must still load. An entry needs its hosts first, and
  // a new config needs its manifest.
  if (is_new) std::ranges::reverse(changes);
  return changes;
}

}  // namespace sandy::importer
