#include "sandyd/secrets/operator_aws.h"

#include <algorithm>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "lib/base/capture.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/base/time.h"
#include "lib/base/trusted_path.h"
#include "lib/credentials/answers.h"
#include "sandyd/secrets/secret_file.h"

namespace sandy {
namespace {

constexpr absl::Duration kCommandTime = absl::Seconds(30);
constexpr absl::Duration kStep = absl::Milliseconds(100);
constexpr absl::Duration kMaxAge = absl::Minutes(15);
constexpr size_t kMaxAnswerBytes = 16 * kKiB;

absl::StatusOr<OperatorAws::Fetched> Parse(const std::string& text) {
  const auto answer = nlohmann::ordered_json::parse(text, nullptr, /*allow_exceptions=*/false);
  OperatorAws::Fetched fetched;
  ASSIGN_OR_RETURN(fetched.credentials, ParseAwsKeys(answer, "SessionToken"));
  const int64_t expires_at_ms = fetched.credentials.expires_at_ms();
  const absl::Time expiry =
      expires_at_ms == 0 ? absl::InfiniteFuture() : absl::FromUnixMillis(expires_at_ms);
  fetched.stale_at = After(std::min(kMaxAge, (expiry - absl::Now()) / 2));
  return fetched;
}

absl::StatusOr<OperatorAws::Fetched> RunCommand(const std::vector<std::string>& command,
                                                const std::function<bool()>& abandoned,
                                                Captured& printed) {
  RETURN_IF_ERROR(OpenTrusted(command[0]).status());
  RETURN_IF_ERROR(
      Annotate(CaptureForLog(command, {"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/root"},
                             {kCommandTime, kMaxAnswerBytes, abandoned}, printed),
               command[0]));
  if (printed.exit_code == 0) return Parse(printed.out);
  return absl::InternalError(absl::StrCat(command[0], " exited with status ", printed.exit_code));
}

void LogNotes(const std::string& program, const Captured& printed, const MaskText& mask) {
  if (printed.err.empty()) return;
  const v1::AwsCredentials keys = Parse(printed.out).value_or(OperatorAws::Fetched()).credentials;
  Log(absl::StrCat(program, ": ",
                   NotesForLog(printed, {keys.secret_access_key(), keys.session_token()}, mask)));
}

absl::StatusOr<OperatorAws::Fetched> FetchFromFile(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadSecretFile(path));
  return Parse(text);
}

}  // namespace

absl::StatusOr<OperatorAws::Fetched> OperatorAws::Fetch(const v1::OperatorCredentials& source,
                                                        const std::function<bool()>& abandoned,
                                                        const MaskText& mask) {
  absl::StatusOr<Fetched> fetched = source.file().empty() ? FetchByCommand(source, abandoned, mask)
                                                          : FetchFromFile(source.file());
  RETURN_IF_ERROR(
      HideFromUser(fetched.status(), "the grant's credentials \"" + source.name() + "\""));
  return fetched;
}

absl::StatusOr<OperatorAws::Fetched> OperatorAws::FetchByCommand(
    const v1::OperatorCredentials& source, const std::function<bool()>& abandoned,
    const MaskText& mask) {
  absl::ReleasableMutexLock map_lock(&mutex_);
  Entry& entry = entries_[source.SerializeAsString()];
  map_lock.Release();

  const auto is_free = [&]()
                           ABSL_EXCLUSIVE_LOCKS_REQUIRED(entry.mutex) { return !entry.is_running; };
  absl::ReleasableMutexLock lock(&entry.mutex);
  while (!entry.command_ended.WaitFor(&entry.mutex, kStep, is_free)) {
    if (abandoned()) return absl::CancelledError("the run was stopped");
  }
  if (absl::Now() < entry.last.stale_at) return entry.last;
  entry.is_running = true;
  lock.Release();

  absl::Cleanup end_turn = [&entry] {
    const absl::MutexLock end_lock(&entry.mutex);
    entry.is_running = false;
    entry.command_ended.SignalAll();
  };
  Captured printed;
  absl::StatusOr<Fetched> fetched =
      RunCommand({source.command().begin(), source.command().end()}, abandoned, printed);
  if (fetched.ok()) {
    const absl::MutexLock result_lock(&entry.mutex);
    entry.last = *fetched;
  }
  std::move(end_turn)
      .Invoke();  // Other users must not wait while this user's gateway masks the notes.
  LogNotes(source.command(0), printed, mask);
  return fetched;
}

}  // namespace sandy
