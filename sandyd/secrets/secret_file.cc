#include "sandyd/secrets/secret_file.h"

#include <sys/stat.h>

#include <algorithm>

#include <absl/strings/ascii.h>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/trusted_path.h"

namespace sandy {

absl::StatusOr<std::string> ReadSecretFile(const std::string& path, size_t max_bytes) {
  ASSIGN_OR_RETURN(const UniqueFd file, OpenTrusted(path));
  struct stat info = {};
  RETURN_IF_ERROR(Sys(fstat(file.get(), &info), path));
  if ((info.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    return absl::PermissionDeniedError(path + " is open to users other than root; run: chmod 600 " +
                                       path);
  }
  absl::StatusOr<std::string> text = ReadAll(file.get(), max_bytes);
  RETURN_IF_ERROR(Annotate(text.status(), path));
  absl::StripAsciiWhitespace(&*text);
  return text;
}

absl::StatusOr<std::string> ReadSecretLine(const std::string& path) {
  ASSIGN_OR_RETURN(std::string line, ReadSecretFile(path));
  if (!line.empty() && std::ranges::all_of(line, absl::ascii_isprint)) return line;
  return absl::InvalidArgumentError(path + " must hold one line of printable ASCII");
}

absl::StatusOr<std::string> ReadProjectedFile(const std::string& path, size_t max_bytes) {
  absl::StatusOr<UniqueFd> file = OpenTrusted(path);
  // kubelet points a link at a new folder and removes the old one, perhaps while it is followed.
  if (absl::IsNotFound(file.status())) file = OpenTrusted(path);
  RETURN_IF_ERROR(file.status());
  absl::StatusOr<std::string> text = ReadAll(file->get(), max_bytes);
  RETURN_IF_ERROR(Annotate(text.status(), path));
  return text;
}

absl::StatusOr<std::string> ReadProjectedToken(const std::string& path) {
  ASSIGN_OR_RETURN(std::string token, ReadProjectedFile(path, 16 * kKiB));
  absl::StripAsciiWhitespace(&token);
  if (!token.empty() && std::ranges::all_of(token, absl::ascii_isgraph)) return token;
  return absl::InvalidArgumentError(path + " must hold a token, which is one word of ASCII");
}

absl::Status HideFromUser(const absl::Status& cause, const std::string& what) {
  if (cause.ok() || absl::IsCancelled(cause)) return cause;
  LogIfError(cause, "cannot read " + what);
  return absl::InternalError("cannot read " + what + "; an operator will find why in sandyd's log");
}

}  // namespace sandy
