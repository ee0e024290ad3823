#include "guides/skill.h"

#include <sys/stat.h>

#include <filesystem>
#include <optional>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "guides/guides.h"
#include "lib/base/crypto.h"
#include "lib/base/file.h"

namespace sandy::guides {
namespace {

namespace fs = std::filesystem;

// What was installed, in sha256sum's format. It tells an earlier release's file from an edited one.
constexpr char kManifest[] = ".installed.sha256";
constexpr size_t kMaxFileBytes = size_t{16} << 20;

std::string PathInSkill(absl::string_view uri) {
  return absl::StrReplaceAll(uri, {{"sandy://skills/mcp/", ""},
                                   {"sandy://skills/cli/", ""},
                                   {"sandy://skills/", ""},
                                   {kScheme, ""}});
}

std::string WithRelativeLinks(const Guide& guide) {
  if (!absl::EndsWith(guide.uri, ".md")) return guide.text;
  const fs::path folder = fs::path("/" + PathInSkill(guide.uri)).parent_path();
  std::map<std::string, std::string> links;
  for (const Guide& target : All()) {
    const std::string path = fs::path("/" + PathInSkill(target.uri)).lexically_relative(folder);
    links[target.uri] = absl::StrCat("[", BaseName(path), "](", path, ")");
    // As a command's argument, it stays a URI.
    const std::string command = absl::StrCat("sandyctl resource ", target.uri);
    links[command] = command;
  }
  return absl::StrReplaceAll(guide.text, links);
}

Skill MakeSkill(std::string name, absl::string_view other_skill) {
  Skill skill = {.name = std::move(name)};
  for (const Guide& guide : All()) {
    if (guide.uri != other_skill) skill.files[PathInSkill(guide.uri)] = WithRelativeLinks(guide);
  }
  return skill;
}

std::string ManifestLine(absl::string_view path, absl::string_view text) {
  return absl::StrCat(Sha256Hex(text), "  ", path, "\n");
}

absl::StatusOr<std::optional<std::string>> ReadIfPresent(int dir, const std::string& path) {
  const absl::StatusOr<UniqueFd> file = OpenWithoutLinks(dir, path, O_RDONLY | O_NONBLOCK);
  if (absl::IsNotFound(file.status())) return std::nullopt;
  RETURN_IF_ERROR(file.status());
  struct stat info = {};
  RETURN_IF_ERROR(Sys(fstat(file->get(), &info), "stat"));
  if (!S_ISREG(info.st_mode)) return absl::InvalidArgumentError(path + " is not a plain file");
  absl::StatusOr<std::string> text = ReadAll(file->get(), kMaxFileBytes);
  RETURN_IF_ERROR(Annotate(text.status(), path));
  return *std::move(text);
}

absl::Status Write(int dir, const std::string& path, absl::string_view text) {
  RETURN_IF_ERROR(MakeDirectories(dir, DirName(path), 0777).status());
  ASSIGN_OR_RETURN(const UniqueFd file,
                   OpenWithoutLinks(dir, path, O_WRONLY | O_CREAT | O_TRUNC, 0666));
  return Annotate(WriteAll(file.get(), text), path);
}

}  // namespace

Skill McpSkill() { return MakeSkill("sandy", kCliSkill); }
Skill CliSkill() { return MakeSkill("sandy-cli", kMcpSkill); }

absl::StatusOr<std::vector<std::string>> Install(const Skill& skill, const std::string& folder,
                                                 bool force) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) return ErrnoError("make the folder", error.value());
  ASSIGN_OR_RETURN(const UniqueFd dir, Open(folder, O_PATH | O_DIRECTORY));
  ASSIGN_OR_RETURN(const auto installed, ReadIfPresent(dir.get(), kManifest));

  std::string manifest;
  std::vector<std::string> outdated;
  std::vector<std::string> edited;
  for (const auto& [path, text] : skill.files) {
    manifest += ManifestLine(path, text);
    ASSIGN_OR_RETURN(const auto present, ReadIfPresent(dir.get(), path));
    if (present == text) continue;
    outdated.push_back(path);
    if (present && !absl::StrContains(installed.value_or(""), ManifestLine(path, *present))) {
      edited.push_back(path);
    }
  }
  if (!edited.empty() && !force) {
    return absl::AlreadyExistsError(
        absl::StrCat("nothing was written, because changes to these files would be lost: ",
                     absl::StrJoin(edited, ", "), ". Move them away, or pass --force"));
  }

  for (const std::string& path : outdated) {
    RETURN_IF_ERROR(Write(dir.get(), path, skill.files.at(path)));
  }
  if (installed != manifest) RETURN_IF_ERROR(Write(dir.get(), kManifest, manifest));
  return outdated;
}

}  // namespace sandy::guides
