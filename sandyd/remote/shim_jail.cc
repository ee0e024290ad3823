#include "sandyd/remote/shim_jail.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/remote_layout.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "sandy/internal/shim.pb.h"
#include "sandyd/jails/libraries.h"

namespace sandy {
namespace {

// Each call in progress takes a few threads.
constexpr ResourceLimits kShimLimits = {
    .memory_bytes = 1024 * kMiB, .cpu_percent = 100, .pids = 8 * remote::kMaxCallsPerShim};
constexpr absl::Duration kHandoverTimeout = absl::Seconds(10);

// Listens at `name` in `folder`, whose own path may be too long for a socket's.
absl::StatusOr<UniqueFd> ListenIn(int folder, const std::string& name, uid_t user) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  absl::StrCat("/proc/self/fd/", folder, "/", name)
      .copy(address.sun_path, sizeof address.sun_path - 1);
  ASSIGN_OR_RETURN(
      UniqueFd listener,
      OwnFd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "make a socket"));
  RETURN_IF_ERROR(
      Sys(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), "bind"));
  RETURN_IF_ERROR(Sys(fchownat(folder, name.c_str(), user, user, AT_SYMLINK_NOFOLLOW), "chown"));
  RETURN_IF_ERROR(Sys(listen(listener.get(), SOMAXCONN), "listen"));
  return listener;
}

absl::StatusOr<JailPlan> PlanShim(const ShimJail::Deps& deps, const policy::GrantSnapshot& user,
                                  const std::string& home, const std::string& socket) {
  JailPlan plan(jail::JailSpec::SHIM,
                {"/sandy-mcp", remote::kShimFlag, "--socket", absl::StrCat("/", remote::kSocket)},
                {kLibraryPathEnv, absl::StrCat("HOME=/", remote::kHome),
                 absl::StrCat("TMPDIR=/", remote::kHome)});
  plan.spec().set_remote_uid(user.caller.uid());
  plan.spec().set_working_directory(remote::kHome);
  plan.spec().set_max_file_bytes(user.grant.limits().home_mb() * kMiB);
  const std::string& program = deps.installation.shim;
  RETURN_IF_ERROR(deps.installation.CheckTrust(program));
  ASSIGN_OR_RETURN(auto files, FindLibraries(program));
  files["sandy-mcp"] = program;
  files[remote::kSocket] = socket;
  for (const auto& [inside, source] : files) RETURN_IF_ERROR(plan.Bind(source, inside));
  RETURN_IF_ERROR(plan.AddProcAndDevices());
  RETURN_IF_ERROR(plan.Bind(home, remote::kHome, jail::Mount::WRITABLE));
  return plan;
}

// The variables are files and not part of the environment, where a name such as LD_PRELOAD or
// AWS_PROFILE would mean something else.
void AddConfig(const ShimConfig& config, const v1::Grant& grant, JailPlan& plan) {
  if (config.path.empty()) return;
  plan.spec().add_env("SANDY_CONFIG=" + config.path);
  for (const auto& [path, text] : config.files) plan.AddFile(path, text);
  for (const std::string& problem : config.problems) {
    LogAs(Severity::kWarning, absl::StrCat("grant ", Quote(grant.name()),
                                           ": cannot read all of mcp.config: ", problem));
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<ShimJail>> ShimJail::Start(const Deps& deps,
                                                          const policy::GrantSnapshot& user,
                                                          const v1::OidcSettings& oidc,
                                                          const ShimConfig& config) {
  const uid_t uid = user.caller.uid();
  ASSIGN_OR_RETURN(const std::string home, deps.homes.Make(uid));
  // Once the jail has mounted the socket, it has no name on the host.
  ASSIGN_OR_RETURN(const UniqueFd root, Open(deps.homes.RootOf(uid), O_PATH | O_DIRECTORY));
  const std::string name = RandomHex(8);
  const absl::Cleanup remove_name = [&] { unlinkat(root.get(), name.c_str(), 0); };
  ASSIGN_OR_RETURN(UniqueFd listener, ListenIn(root.get(), name, uid));
  ASSIGN_OR_RETURN(JailPlan plan, PlanShim(deps, user, home, deps.homes.RootOf(uid) + "/" + name));
  if (oidc.has_pages()) plan.spec().add_env(absl::StrCat(remote::kPagesVariable, "=", oidc.url()));
  AddConfig(config, user.grant, plan);

  // Nothing reads this pipe until the shim has ended, so a write to it must never block.
  ASSIGN_OR_RETURN(FdPair log, MakePipe());
  for (const UniqueFd* end : {&log.first, &log.second}) {
    RETURN_IF_ERROR(Sys(fcntl(end->get(), F_SETFL, O_NONBLOCK), "fcntl"));
  }
  ASSIGN_OR_RETURN(UniqueFd errors, Duplicate(log.second.get()));
  ASSIGN_OR_RETURN(FdPair control, MakeSocketPair());
  plan.PassFd(std::move(log.second));
  plan.PassFd(std::move(errors));
  plan.PassFd(std::move(control.second));

  ASSIGN_OR_RETURN(UidPool::Lease id, deps.jailer.AcquireUid());
  ASSIGN_OR_RETURN(std::unique_ptr<Jail> jail,
                   deps.jailer.Start(std::move(id), std::move(plan), kShimLimits,
                                     QuotaOwner{uid, user.grant.limits()}));
  return std::make_unique<ShimJail>(std::move(jail), std::move(listener),
                                    Channel(std::move(control.first), /*max_frame_bytes=*/0),
                                    std::move(log.first));
}

ShimJail::ShimJail(std::unique_ptr<Jail> jail, UniqueFd listener, Channel control, UniqueFd log)
    : jail_(std::move(jail)),
      listener_(std::move(listener)),
      control_(std::move(control)),
      log_(std::move(log)) {}

ShimJail::~ShimJail() {
  jail_.reset();
  std::array<char, 2048> words;
  const ssize_t count = read(log_.get(), words.data(), words.size());
  if (count <= 0) return;
  Log(absl::StrCat("a remote user's shim said: ",
                   absl::StripAsciiWhitespace({words.data(), static_cast<size_t>(count)})));
}

absl::StatusOr<Channel> ShimJail::OpenChannel(const std::string& no_room) {
  shim::Handover handover;
  handover.set_no_room(no_room);
  ASSIGN_OR_RETURN(FdPair ends, MakeSocketPair());
  const absl::MutexLock lock(&mutex_);
  if (!control_.Send(handover, After(kHandoverTimeout), {ends.second.get()}).ok()) {
    Kill();
    return absl::UnavailableError("your shim on the host has just stopped; try again");
  }
  return Channel(std::move(ends.first), remote::kMaxReplyBytes);
}

bool ShimJail::HasEnded() const { return WaitFor(jail_->exit_fd(), POLLIN, absl::Now()).ok(); }

}  // namespace sandy
