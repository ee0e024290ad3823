#include "policy/load.h"

#include <filesystem>
#include <vector>

#include <absl/strings/match.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/base/trusted_path.h"
#include "policy/oidc.h"
#include "policy/parse.h"
#include "policy/tool_prefixes.h"

namespace sandy::policy {
namespace {

constexpr size_t kMaxPolicyBytes = 1 * kMiB;

absl::Status AddFile(PolicyParser& parser, const std::string& path) {
  const absl::StatusOr<UniqueFd> trusted = OpenTrusted(path);
  // The text of an untrusted file is still parsed, so that one `policy check` of a draft shows its
  // mistakes too. It is never used.
  const absl::StatusOr<UniqueFd> draft = Open(path, O_RDONLY | O_NONBLOCK);
  if (!trusted.ok() && !draft.ok()) return Annotate(draft.status(), "cannot read the policy");
  const absl::StatusOr<std::string> text =
      ReadAll(trusted.ok() ? trusted->get() : draft->get(), kMaxPolicyBytes);
  RETURN_IF_ERROR(Annotate(text.status(), "cannot read the policy " + path));
  RETURN_IF_ERROR(parser.Add(path, *text));
  return Annotate(trusted.status(), "refusing the policy " + path);
}

absl::Status AddFiles(PolicyParser& parser, const std::string& path) {
  RETURN_IF_ERROR(AddFile(parser, path));

  const std::filesystem::path folder = std::filesystem::path(path).parent_path() / "policy.d";
  const absl::StatusOr<UniqueFd> folder_fd = OpenTrusted(folder);
  if (absl::IsNotFound(folder_fd.status())) return absl::OkStatus();
  RETURN_IF_ERROR(Annotate(folder_fd.status(), "refusing " + folder.string()));
  const absl::StatusOr<std::vector<std::string>> names = ListDirectory(folder_fd->get());
  RETURN_IF_ERROR(Annotate(names.status(), folder.string()));
  for (const std::string& name : *names) {
    if (absl::EndsWith(name, ".txtpb") && !absl::StartsWith(name, ".")) {
      RETURN_IF_ERROR(AddFile(parser, folder / name));
    } else {
      parser.Warn(Printable((folder / name).string()) + ": ignored, as it is not named *.txtpb");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Policy> LoadPolicy(const std::string& path, NameResolver& names) {
  PolicyParser parser;
  RETURN_IF_ERROR(AddFiles(parser, path));
  const Policy unresolved = PolicyParser(parser).Finish();
  const Accounts accounts = {names.Resolve(unresolved.Names())};
  for (std::string& warning : unresolved.With(accounts).NameWarnings()) {
    parser.Warn(std::move(warning));
  }
  if (!unresolved.proto().has_oidc() &&
      std::ranges::any_of(unresolved.proto().grant(), NamesRemoteUsers)) {
    parser.Warn("a grant names remote users, but none can sign in until there is an `oidc` block");
  }
  for (const std::string& prefix : unresolved.proto().tools().prefixes()) {
    if (const absl::Status trusted = CheckToolFolder(prefix); !trusted.ok()) {
      parser.Warn(
          "tools.prefixes: no shell command or Python script can run until this is fixed: " +
          Message(trusted));
    }
  }
  return std::move(parser).Finish().With(accounts);
}

absl::StatusOr<Policy> LoadPolicy(const std::string& path) {
  NameResolver names;
  return LoadPolicy(path, names);
}

}  // namespace sandy::policy
