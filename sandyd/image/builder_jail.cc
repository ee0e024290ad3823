#include "sandyd/image/builder_jail.h"

#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <deque>
#include <filesystem>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/sandbox_layout.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "sandyd/image/builder_network.h"
#include "sandyd/image/image.h"
#include "sandyd/image/npm_settings.h"
#include "sandyd/jails/libraries.h"

namespace sandy {
namespace {

namespace fs = std::filesystem;

// On a slow disk, the compiler alone may have over 256 threads.
constexpr ResourceLimits kBuilderLimits = {
    .memory_bytes = 3072 * kMiB, .cpu_percent = 400, .pids = 768};
constexpr size_t kMaxLineBytes = 500;
constexpr size_t kLinesInError = 10;
// Hiding a shorter one would garble every line.
constexpr size_t kShortestSecret = 4;

// Maps each secret to what is shown in its place.
using HiddenTexts = std::map<std::string, std::string>;

absl::StatusOr<std::string> FindNpm(const fs::path& prefix) {
  for (const char* place : {"lib/node_modules/npm", "share/nodejs/npm"}) {
    std::error_code error;
    if (fs::exists(prefix / place / "bin/npm-cli.js", error)) return prefix / place;
  }
  return absl::NotFoundError("there is no npm beside Node, under " + prefix.string());
}

// The one folder of the host that a builder can write.
absl::StatusOr<UniqueFd> WorkFolderOf(JailPlan& plan) {
  for (const jail::Mount& mount : plan.spec().mounts()) {
    if (mount.kind() == jail::Mount::WRITABLE) return Duplicate(plan.RawFds()[mount.source_fd()]);
  }
  return absl::InternalError("the builder has no folder to write");
}

// Passes each line of the builder's output to `progress` until it ends. Returns the last few lines.
absl::StatusOr<std::string> Relay(int output, absl::Duration most, const HiddenTexts& hidden,
                                  const Progress& progress, const std::function<bool()>& goes_on,
                                  const std::function<absl::Status()>& check_room) {
  const absl::Time deadline = After(most);
  std::deque<std::string> last;
  std::string line;
  std::array<char, 4096> buffer;
  while (absl::Now() < deadline) {
    if (!goes_on()) return absl::CancelledError("the build was given up");
    RETURN_IF_ERROR(check_room());
    if (!WaitFor(output, POLLIN, After(absl::Milliseconds(20))).ok()) continue;
    const ssize_t count = read(output, buffer.data(), buffer.size());
    if (count <= 0) return absl::StrJoin(last, "\n");
    for (const char c : absl::string_view(buffer.data(), count)) {
      if (c != '\n') {
        if (line.size() < 64 * kKiB) line += c;
        continue;
      }
      // The line is cut only now, so that it cannot end in the start of a secret.
      absl::StrReplaceAll(hidden, &line);
      progress(last.emplace_back(Printable(std::exchange(line, "").substr(0, kMaxLineBytes))));
      if (last.size() > kLinesInError) last.pop_front();
    }
  }
  return absl::AbortedError("the build took over " + absl::FormatDuration(most));
}

}  // namespace

absl::Status MakeWorkFolder(const std::string& path, uid_t builder) {
  RETURN_IF_ERROR(Sys(mkdir(path.c_str(), 0700), "make the builder's folder"));
  return Sys(chown(path.c_str(), builder, builder), "give the builder its folder");
}

absl::StatusOr<JailPlan> PlanBuilder(const Installation& installation, const std::string& root,
                                     const std::string& work, std::vector<std::string> command,
                                     const v1::NetworkSettings* network) {
  std::error_code error;
  const fs::path prefix = fs::canonical(installation.node, error).parent_path().parent_path();
  if (error) return ErrnoError("find Node 24 at " + installation.node, error.value());
  ASSIGN_OR_RETURN(const std::string npm, FindNpm(prefix));
  RETURN_IF_ERROR(installation.CheckTrust(npm));

  command.front().insert(0, "/sandy/builder/");
  command.insert(command.begin(), guest::Inside(guest::kNode));
  JailPlan plan(network != nullptr ? jail::JailSpec::BUILDER : jail::JailSpec::GUEST, command,
                {"HOME=/build", "PATH=/bin", kLibraryPathEnv, "npm_config_update_notifier=false"});
  plan.spec().set_max_file_bytes(1024 * kMiB);
  RETURN_IF_ERROR(BindImageRoot(root, plan));
  RETURN_IF_ERROR(plan.Bind(npm, "npm"));
  RETURN_IF_ERROR(plan.Bind(work, "build", jail::Mount::WRITABLE));
  RETURN_IF_ERROR(plan.AddProcAndDevices());
  plan.AddTmpfs("tmp", 256 * kMiB);
  if (network != nullptr) {
    RETURN_IF_ERROR(AddBuilderNetwork(*network, AddNpmSettings(prefix, plan), plan));
  }
  for (const auto& [path, content] : installation.recipe_files) plan.AddFile(path, content);
  return plan;
}

absl::Status RunBuilder(Jailer& jailer, const std::optional<QuotaOwner>& quota_owner,
                        UidPool::Lease uid, JailPlan plan, absl::Duration most,
                        const Progress& progress, const std::function<bool()>& goes_on) {
  ASSIGN_OR_RETURN(FdPair output, MakePipe());
  ASSIGN_OR_RETURN(UniqueFd errors, Duplicate(output.second.get()));
  ASSIGN_OR_RETURN(const UniqueFd work, WorkFolderOf(plan));
  const auto check_room = [&] { return jailer.CheckRoom(work.get(), 0); };
  RETURN_IF_ERROR(check_room());
  HiddenTexts hidden;
  for (const std::string& secret : plan.secrets()) {
    if (secret.size() >= kShortestSecret) hidden[secret] = "[hidden]";
  }
  plan.PassFd(std::move(output.second));
  plan.PassFd(std::move(errors));
  ASSIGN_OR_RETURN(const std::unique_ptr<Jail> jail,
                   jailer.Start(std::move(uid), std::move(plan), kBuilderLimits, quota_owner));

  ASSIGN_OR_RETURN(const std::string last_lines,
                   Relay(output.first.get(), most, hidden, progress, goes_on, check_room));
  ASSIGN_OR_RETURN(const int exit_code, jail->Wait());
  RETURN_IF_ERROR(check_room());
  if (exit_code == 0) return absl::OkStatus();
  if (jail->RanOutOfMemory()) {
    return absl::InternalError(absl::StrCat(
        "the builder ran out of memory",
        quota_owner ? "; it shares the grant's limits.user_memory_mb with the user's other work"
                    : ""));
  }
  return absl::InternalError(
      absl::StrCat("the builder exited with status ", exit_code, ":\n", last_lines));
}

}  // namespace sandy
