#include "lib/confine/seccomp.h"

#include <fcntl.h>
#include <linux/kvm.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <memory>
#include <string>
#include <vector>

#include <absl/strings/str_split.h>

namespace sandy::spawn {
namespace {

// For every jail.
constexpr absl::string_view kBasics =
    // Memory
    "brk mmap munmap mremap mprotect madvise membarrier pkey_alloc pkey_free pkey_mprotect "
    // Descriptors
    "read readv pread64 preadv write writev lseek close close_range dup dup2 dup3 fcntl pipe pipe2 "
    "poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 "
    "eventfd2 timerfd_create timerfd_settime timerfd_gettime signalfd4 "
    // Looking at files
    "stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink "
    "readlinkat getdents64 getcwd fadvise64 "
    // Sockets that exist
    "connect bind accept accept4 shutdown getsockname getpeername getsockopt sendto "
    "sendmsg sendmmsg recvfrom recvmsg recvmmsg "
    // Threads, signals and time
    "futex set_robust_list set_tid_address rseq arch_prctl sched_yield sched_getaffinity "
    "sched_getparam sched_getscheduler sched_get_priority_min sched_get_priority_max getcpu "
    "rt_sigaction rt_sigprocmask rt_sigreturn rt_sigtimedwait rt_sigsuspend sigaltstack tgkill "
    "restart_syscall clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time "
    // The process itself
    "execve exit exit_group getpid getppid gettid getuid geteuid getgid getegid getresuid "
    "getresgid getgroups capget getrlimit getrusage getpriority times uname sysinfo "
    "getrandom";

// For jails that run Node, or the host's programs.
constexpr absl::string_view kFilesAndProcesses =
    "pwrite64 pwritev ftruncate truncate fsync fdatasync flock sendfile copy_file_range chdir "
    "fchdir umask unlink unlinkat rmdir rename renameat utimensat listen "
    "fork vfork wait4 waitid kill pidfd_open pidfd_send_signal setsid getsid setpgid getpgid "
    "getpgrp "
    // What `timeout`, curl and Python's signal module use.
    "alarm pause getitimer setitimer timer_create timer_settime timer_gettime timer_delete "
    "rt_sigpending";

// These stay refused, with the error of a file system or kernel that lacks them. `ls -l`, `cp` and
// `sed -i` then carry on in silence, as they would not after EPERM.
constexpr absl::string_view kExtendedAttributes =
    "getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr setxattr lsetxattr fsetxattr "
    "removexattr lremovexattr fremovexattr";
constexpr absl::string_view kOptimisations = "splice fallocate";

// Their arguments lie in memory, where a filter cannot see them. ENOSYS makes callers fall back on
// older calls, which are filtered.
constexpr absl::string_view kAbsent = "clone3 io_uring_setup fchmodat2";

struct Filter {
  // Allows each of the space-separated calls when all the conditions hold.
  void Allow(absl::string_view names, const std::vector<scmp_arg_cmp>& conditions = {}) {
    Add(0, names, conditions);
  }

  void Add(int error, absl::string_view names, const std::vector<scmp_arg_cmp>& conditions) {
    for (const absl::string_view name : absl::StrSplit(names, ' ')) {
      rules.push_back({std::string(name), error, conditions});
    }
  }

  std::vector<SystemCallRule> rules;
};

scmp_arg_cmp Is(unsigned argument, uint64_t value) { return {argument, SCMP_CMP_EQ, value, 0}; }

scmp_arg_cmp Masked(unsigned argument, uint64_t mask, uint64_t value) {
  return {argument, SCMP_CMP_MASKED_EQ, mask, value};
}

scmp_arg_cmp Without(unsigned argument, uint64_t bits) { return Masked(argument, bits, 0); }

constexpr uint64_t kTypeMask = 0xF;  // A socket's type, without its flags.
constexpr uint64_t kNamespaces = CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC |
                                 CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;

void AllowBasics(Filter& filter) {
  filter.Allow(kBasics);
  filter.Add(ENOSYS, kAbsent, {});
  for (const uint64_t request : {TCGETS, TIOCGWINSZ, FIONBIO, FIONREAD, FIOCLEX, FIONCLEX}) {
    filter.Allow("ioctl", {Is(1, request)});
  }
  // Not PR_SET_PDEATHSIG: a jail cannot untie itself from sandy-spawn.
  for (const uint64_t option : {PR_SET_NAME, PR_GET_NAME, PR_SET_VMA, PR_GET_DUMPABLE,
                                PR_GET_NO_NEW_PRIVS, PR_GET_SECCOMP, PR_CAPBSET_READ}) {
    filter.Allow("prctl", {Is(0, option)});
  }
  filter.Allow("prctl", {Is(0, PR_SET_DUMPABLE), Is(1, 0)});
  // A process may change only its own limits. Otherwise it could starve sandy-init, which has the
  // same uid, of descriptors.
  filter.Allow("prlimit64", {Is(0, 0)});

  // Not SO_LINGER: such a socket, passed to sandyd, would stall the thread that discards it.
  for (const uint64_t level : {IPPROTO_IP, IPPROTO_IPV6, IPPROTO_TCP, IPPROTO_UDP}) {
    filter.Allow("setsockopt", {Is(1, level)});
  }
  for (const uint64_t option : {SO_REUSEADDR, SO_REUSEPORT, SO_KEEPALIVE, SO_BROADCAST, SO_SNDBUF,
                                SO_RCVBUF, SO_SNDTIMEO, SO_RCVTIMEO}) {
    filter.Allow("setsockopt", {Is(1, SOL_SOCKET), Is(2, option)});
  }

  // TCP, UDP, and the netlink that lists interfaces. With no AF_UNIX, a socket file in a mounted
  // folder leads nowhere, and nor does an abstract name on the host's network.
  for (const uint64_t family : {AF_INET, AF_INET6}) {
    for (const auto& [type, protocol] :
         {std::pair(SOCK_STREAM, IPPROTO_TCP), std::pair(SOCK_DGRAM, IPPROTO_UDP)}) {
      filter.Allow("socket", {Is(0, family), Masked(1, kTypeMask, type), Is(2, 0)});
      filter.Allow("socket", {Is(0, family), Masked(1, kTypeMask, type), Is(2, protocol)});
    }
  }
  filter.Allow("socket", {Is(0, AF_NETLINK), Is(2, NETLINK_ROUTE)});
  // A stream pair is connected for good. A datagram pair could be aimed at any name.
  filter.Allow("socketpair", {Is(0, AF_UNIX), Masked(1, kTypeMask, SOCK_STREAM)});
}

void AllowThreadsAndReading(Filter& filter) {
  filter.Allow("clone", {Masked(0, kNamespaces | CLONE_THREAD, CLONE_THREAD)});
  filter.Allow("openat", {Without(2, O_ACCMODE | O_CREAT | O_TRUNC)});
}

// A file in the output folder belongs to the user on the host, where the folder is not nosuid. So
// no call may set the setuid or setgid bit. Nor is there any symlink, mknod, chown or xattr call.
void AllowFilesAndProcesses(Filter& filter) {
  filter.Allow(kFilesAndProcesses);
  filter.Add(EOPNOTSUPP, kExtendedAttributes, {});
  filter.Add(ENOSYS, kOptimisations, {});
  filter.Allow("clone", {Without(0, kNamespaces)});
  constexpr uint64_t kSetId = S_ISUID | S_ISGID;
  filter.Allow("chmod fchmod mkdir creat", {Without(1, kSetId)});
  filter.Allow("fchmodat mkdirat open", {Without(2, kSetId)});
  filter.Allow("openat", {Without(3, kSetId)});
  // RENAME_WHITEOUT would leave a device node behind.
  filter.Allow("renameat2", {Without(4, ~uint64_t{RENAME_NOREPLACE | RENAME_EXCHANGE})});
}

// For a remote user's shim, which runs no user's code.
void AllowClient(Filter& filter) {
  // Its network namespace has no abstract name, and its only socket file is its own way to sandyd.
  filter.Allow("socket", {Is(0, AF_UNIX), Masked(1, kTypeMask, SOCK_STREAM)});
  // The client opens files with this call. It could set a setuid bit, but only in a home, which
  // nobody but root can reach except through a nosuid mount.
  filter.Allow("openat2");
  // It gives a file a name once that is whole. There is still no way to make a symlink.
  filter.Allow("linkat");
}

void AllowEmulator(Filter& filter) {
  filter.Allow("memfd_create mincore");
  filter.Allow("prctl", {Is(0, PR_SET_TIMERSLACK)});
  filter.Allow("ioctl", {Masked(1, _IOC_TYPEMASK << _IOC_TYPESHIFT, KVMIO << _IOC_TYPESHIFT)});
}

absl::Status Check(int result, const std::string& step) {
  return result < 0 ? ErrnoError("seccomp: " + step, -result) : absl::OkStatus();
}

}  // namespace

std::vector<SystemCallRule> SystemCallRules(jail::JailSpec::Profile profile) {
  Filter filter;
  AllowBasics(filter);
  if (profile == jail::JailSpec::GATEWAY) {
    AllowThreadsAndReading(filter);
  } else {
    AllowFilesAndProcesses(filter);
  }
  if (profile == jail::JailSpec::BUILDER) filter.Allow("link linkat");
  if (profile == jail::JailSpec::SHIM) {
    AllowClient(filter);
  } else {
    filter.Add(ENOSYS, "openat2", {});  // As with kAbsent.
  }
  if (profile == jail::JailSpec::VMM) AllowEmulator(filter);
  return std::move(filter.rules);
}

absl::Status RestrictSystemCalls(jail::JailSpec::Profile profile) {
  const std::unique_ptr<void, void (*)(scmp_filter_ctx)> context(
      seccomp_init(SCMP_ACT_ERRNO(EPERM)), seccomp_release);
  if (!context) return Check(-ENOMEM, "start");
  RETURN_IF_ERROR(Check(
      seccomp_attr_set(context.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS), "start"));
  for (const auto& [name, error, conditions] : SystemCallRules(profile)) {
    // A call that this architecture or this libseccomp lacks stays refused.
    const int number = seccomp_syscall_resolve_name(name.c_str());
    if (number < 0) continue;
    const uint32_t action = error == 0 ? SCMP_ACT_ALLOW : SCMP_ACT_ERRNO(error);
    RETURN_IF_ERROR(Check(
        seccomp_rule_add_array(context.get(), action, number, conditions.size(), conditions.data()),
        name));
  }
  return Check(seccomp_load(context.get()), "load");
}

}  // namespace sandy::spawn
