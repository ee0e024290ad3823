#include "client/import/import.h"

#include <algorithm>
#include <filesystem>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "client/config/document.h"
#include "client/import/files.h"
#include "client/import/review.h"
#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::importer {
namespace {

using client::Json;

absl::Status RefusedFile(const absl::Status& fault, const std::string& file) {
  return WithCode(absl::StatusCode::kPermissionDenied, Annotate(fault, Printable(file)));
}

// Adds the source's name to PERMISSION_DENIED, which is about the file's content. Any other error
// is about the command line.
absl::Status About(const Source& source, const absl::Status& status) {
  return absl::IsPermissionDenied(status) ? RefusedFile(status, source.name) : status;
}

// One of the user's files, to be written back as it was laid out.
struct UserFile {
  static absl::StatusOr<UserFile> Read(const std::string& path) {
    ASSIGN_OR_RETURN(std::string text, ReadFile(path, config::kMaxDocumentBytes));
    absl::StatusOr<Json> json = config::ParseDocument(text);
    RETURN_IF_ERROR(RefusedFile(json.status(), path));
    return UserFile{path, std::move(text), *std::move(json)};
  }

  // Keeps the file's indentation, line ends and byte order mark.
  absl::StatusOr<FileChange> Rewrite() const {
    const size_t line = std::min(text.find('\n'), text.size() - 1) + 1;
    const size_t width = std::min(text.find_first_not_of(" \t", line), text.size()) - line;
    std::string next = width == 0
                           ? json.dump(2)
                           : json.dump(static_cast<int>(std::min<size_t>(width, 8)), text[line]);
    next += "\n";
    if (absl::StrContains(text, "\r\n")) absl::StrReplaceAll({{"\n", "\r\n"}}, &next);
    if (absl::StartsWith(text, "\xEF\xBB\xBF")) next.insert(0, text, 0, 3);
    RETURN_IF_ERROR(RefusedFile(config::ParseDocument(next).status(), path + " as it would be"));
    return FileChange{path, std::move(next), text};
  }

  std::string path;
  std::string text;
  Json json;
};

// The config that an import is for. Only `config` is set if it is not to be applied.
struct Target {
  config::Config config;
  std::string named_as;
  UniqueFd lock;
  UserFile settings;
  UserFile manifest;
};

// Loads it again under the lock, so that of two imports at once the second builds on the first.
absl::StatusOr<Target> OpenToApply(const std::string& flag) {
  ASSIGN_OR_RETURN(const config::Config first, config::FindAndLoad(flag));
  Target target = {.named_as = config::Find(flag).value_or(first.path)};
  ASSIGN_OR_RETURN(target.lock, LockFolderOf(first.manifest_path));
  ASSIGN_OR_RETURN(target.settings, UserFile::Read(first.path));
  ASSIGN_OR_RETURN(target.manifest, UserFile::Read(first.manifest_path));
  ASSIGN_OR_RETURN(target.config, config::FromDocuments(target.named_as, target.settings.json,
                                                        target.manifest.json));
  if (target.config.manifest_path == first.manifest_path) return target;
  return absl::AbortedError("the config was edited during the import; import again");
}

// Staging needs no config. Without one that loads, the review assumes an empty one and says so.
Target OpenToStage(const std::string& flag, std::vector<std::string>& notes) {
  absl::StatusOr<config::Config> loaded = config::FindAndLoad(flag);
  if (loaded.ok()) return {.config = *std::move(loaded)};
  notes.push_back(absl::StrCat("--apply needs a config that loads: ", loaded.status().message()));
  std::error_code ignored;
  const std::string path =
      std::filesystem::absolute(config::Find(flag).value_or("sandy.json"), ignored);
  return {.config = {.dir = DirName(path)}};
}

// The config is written before the manifest, so that it still loads after a crash between the two.
absl::StatusOr<std::vector<FileChange>> Edits(const Proposal& proposal, const Plan& plan,
                                              Target& target) {
  for (const config::ServerConfig& server : plan.servers) {
    if (std::ranges::count(target.config.servers, server.name, &config::ServerConfig::name) == 0) {
      continue;
    }
    return absl::PermissionDeniedError(
        absl::StrCat(Printable(target.manifest.path), " already has a server named ", server.name,
                     "; remove that entry first, or import this one under another --name"));
  }
  for (const std::string& host : plan.new_hosts) {
    target.settings.json["sandbox"]["allowed_network"].push_back(host);
  }
  for (const Json& entry : proposal.manifest.at("servers")) {
    target.manifest.json["servers"].push_back(entry);
  }
  RETURN_IF_ERROR(Annotate(
      config::FromDocuments(target.named_as, target.settings.json, target.manifest.json).status(),
      "with this import the config would not load"));
  std::vector<FileChange> changes;
  if (!plan.new_hosts.empty()) {
    ASSIGN_OR_RETURN(changes.emplace_back(), target.settings.Rewrite());
  }
  ASSIGN_OR_RETURN(changes.emplace_back(), target.manifest.Rewrite());
  return changes;
}

absl::StatusOr<FileChange> Staging(const Review& review, const std::string& dir) {
  const Json source = {{"url", ToValidUtf8(review.source.name)},
                       {"sha256", review.sha256},
                       {"fetchedAt", FormatTimestamp(absl::Now())}};
  const Json staged = {{"source", source}, {"manifest", review.proposal.manifest}};
  FileChange change = {absl::StrCat(dir, "/.sandy-import/", review.sha256, ".json"),
                       staged.dump(2) + "\n"};
  RETURN_IF_ERROR(RefusedFile(config::ParseDocument(change.text).status(), "the staged copy"));
  return change;
}

absl::StatusOr<Source> Obtain(const Flags& flags, const Ask& ask) {
  if (IsUrl(flags.source) && !flags.yes) {
    if (!ask) {
      return absl::InvalidArgumentError(
          "there is no terminal on which to confirm the download; add --yes");
    }
    if (!Confirm(ask, absl::StrCat("Download ", Visible(flags.source), "?"))) {
      return absl::AbortedError("nothing was downloaded, and no file was changed");
    }
  }
  return ReadSource(flags.source);
}

absl::StatusOr<Json> Parse(const Source& source, const std::string& sha256, const Flags& flags) {
  if (!flags.sha256.empty() && !absl::EqualsIgnoreCase(flags.sha256, sha256)) {
    return absl::PermissionDeniedError(absl::StrCat(
        "its SHA-256 is ", sha256, ", not that of --sha256: it is not the file you expect"));
  }
  if (absl::StartsWith(absl::StripLeadingAsciiWhitespace(source.bytes), "<")) {
    return absl::PermissionDeniedError(
        "this is a web page, not JSON; use the address of the raw file");
  }
  absl::StatusOr<Json> document = config::ParseDocument(source.bytes);
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kPermissionDenied, document.status()));
  return document;
}

}  // namespace

absl::StatusOr<Outcome> Import(const Flags& flags, const Ask& ask) {
  ASSIGN_OR_RETURN(const Options options, Options::Parse(flags));
  // Check the config first, so that a broken one does not waste a download or the user's answers.
  if (flags.apply) RETURN_IF_ERROR(config::FindAndLoad(flags.config).status());

  ASSIGN_OR_RETURN(const Source source, Obtain(flags, ask));
  const std::string sha256 = Sha256Hex(source.bytes);
  const absl::StatusOr<Json> document = Parse(source, sha256, flags);
  RETURN_IF_ERROR(About(source, document.status()));
  absl::StatusOr<Proposal> proposal = Propose(*document, options, ask);
  RETURN_IF_ERROR(About(source, proposal.status()));

  ASSIGN_OR_RETURN(Target target, flags.apply ? OpenToApply(flags.config)
                                              : OpenToStage(flags.config, proposal->notes));
  absl::StatusOr<Plan> plan = MakePlan(*proposal, target.config, options);
  RETURN_IF_ERROR(About(source, plan.status()));
  const Review review = {source, sha256, *proposal, options, *plan};
  ASSIGN_OR_RETURN(const FileChange staged, Staging(review, target.config.dir));

  std::vector<FileChange> changes;
  if (flags.apply) {
    ASSIGN_OR_RETURN(changes, Edits(*proposal, *plan, target));
    RETURN_IF_ERROR(SeekConsent(*plan, ask));
    if (ask && !flags.yes &&
        !Confirm(ask, absl::StrCat(ReviewText(review), "Add this to ", Visible(target.config.path),
                                   "?"))) {
      return absl::AbortedError("it was not applied, and no file was changed");
    }
  }
  changes.insert(changes.begin(), staged);
  RETURN_IF_ERROR(ChangeFiles(changes));
  return Outcome{ReviewText(review) + OutcomeText(review, staged.path, flags.apply),
                 OutcomeJson(review, staged.path, flags.apply)};
}

}  // namespace sandy::importer
