#include "client/oauth/store.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "client/common/json.h"
#include "client/oauth/settings.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::oauth {
namespace {

constexpr absl::string_view kLoginSuffix = ".json";
// Longer than any holder can take, which is two requests.
constexpr absl::Duration kLockWait = absl::Seconds(45);

// Stored logins must keep opening, so these names cannot change.
constexpr auto kTextFields = std::to_array<std::pair<const char*, std::string Login::*>>({
    {"id", &Login::id},
    {"issuer", &Login::issuer},
    {"tokenEndpoint", &Login::token_endpoint},
    {"revocationEndpoint", &Login::revocation_endpoint},
    {"resource", &Login::resource},
    {"scope", &Login::scope},
    {"clientId", &Login::client_id},
    {"authMethod", &Login::auth_method},
    {"clientSecret", &Login::client_secret},
    {"secretVariable", &Login::secret_variable},
    {"accessToken", &Login::access_token},
    {"refreshToken", &Login::refresh_token},
});
constexpr auto kTimeFields = std::to_array<std::pair<const char*, int64_t Login::*>>(
    {{"renewAtMs", &Login::renew_at_ms}, {"expiresAtMs", &Login::expires_at_ms}});
// In the order of Reach.
constexpr auto kReachNames =
    std::to_array<const char*>({"public", "private", "loopback", "plain-loopback"});

}  // namespace

Store::Store(const client::Environment& environment) : folder_(LoginsFolder(environment)) {}

std::string Store::PathOf(const std::string& name) const {
  return absl::StrCat(folder_, "/", name, kLoginSuffix);
}

absl::StatusOr<Login> Store::Load(const std::string& name) const {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(PathOf(name), 1 * kMiB));
  const client::Json stored = client::ParseJson(text);
  Login login;
  for (const auto& [key, field] : kTextFields) login.*field = client::StringMember(stored, key);
  for (const auto& [key, field] : kTimeFields) {
    const auto time = stored.find(key);
    if (time != stored.end() && time->is_number_integer()) login.*field = time->get<int64_t>();
  }
  const auto* const reach = std::ranges::find(kReachNames, client::StringMember(stored, "reach"));
  if (login.id.empty() || reach == kReachNames.end()) {
    return absl::DataLossError(Printable(PathOf(name)) + " is damaged");
  }
  login.reach = static_cast<Reach>(reach - kReachNames.begin());
  return login;
}

absl::StatusOr<std::vector<std::string>> Store::NamesFor(const std::string& url) const {
  std::vector<std::string> names;
  const absl::StatusOr<UniqueFd> folder = Open(folder_, O_RDONLY | O_DIRECTORY);
  if (absl::IsNotFound(folder.status())) return names;
  RETURN_IF_ERROR(folder.status());
  ASSIGN_OR_RETURN(const std::vector<std::string> files, ListDirectory(folder->get()));
  for (absl::string_view file : files) {
    if (absl::StartsWith(file, LoginNamePrefix(url)) && absl::ConsumeSuffix(&file, kLoginSuffix)) {
      names.emplace_back(file);
    }
  }
  return names;
}

absl::Status Store::MakeFolder() const {
  const std::string failed = "cannot keep logins in " + Printable(folder_);
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  if (error) return absl::InternalError(absl::StrCat(failed, ": ", error.message()));
  struct stat info = {};
  RETURN_IF_ERROR(Sys(stat(folder_.c_str(), &info), failed));
  if (info.st_uid != geteuid()) {
    return absl::PermissionDeniedError(failed + ": it belongs to another user; check HOME");
  }
  return Sys(chmod(folder_.c_str(), 0700), failed);
}

absl::StatusOr<UniqueFd> Store::Lock(const std::string& name, const std::stop_token& stop) const {
  RETURN_IF_ERROR(MakeFolder());
  // The login's own file is replaced by each save, so it cannot carry the lock.
  ASSIGN_OR_RETURN(UniqueFd lock, Open(absl::StrCat(folder_, "/", name, ".lock"),
                                       O_RDWR | O_CREAT | O_NOFOLLOW, 0600));
  const absl::Time deadline = After(kLockWait);
  while (flock(lock.get(), LOCK_EX | LOCK_NB) < 0) {
    if (errno != EWOULDBLOCK) return ErrnoError("lock the login");
    if (absl::Now() > deadline) {
      return absl::DeadlineExceededError(
          "another of your commands holds the lock on its login; end that one, and try again");
    }
    if (!SleepUntil(After(absl::Milliseconds(20)), stop)) return absl::CancelledError("cancelled");
  }
  return lock;
}

absl::Status Store::Save(const std::string& name, const Login& login) const {
  client::Json stored = {{"reach", kReachNames.at(static_cast<size_t>(login.reach))}};
  for (const auto& [key, field] : kTextFields) stored[key] = login.*field;
  for (const auto& [key, field] : kTimeFields) stored[key] = login.*field;
  return ReplaceFile(PathOf(name), client::DumpJson(stored) + "\n", 0600);
}

absl::Status Store::Remove(const std::string& name) const {
  const std::string path = PathOf(name);
  if (unlink(path.c_str()) == 0 || errno == ENOENT) return absl::OkStatus();
  const absl::Status error = ErrnoError("remove");
  return Annotate(error, Printable(path));
}

}  // namespace sandy::oauth
