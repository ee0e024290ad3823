// For each name that comes on descriptor 3, tries that thing in a child, in the working directory's
// folder `output`, and prints "ok" or the errno's name. It makes the system calls itself, so
// neither Node's permission model nor the C library is in the way.

#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/keyctl.h>
#include <linux/openat2.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <map>
#include <string>

namespace {

constexpr const char* kOld = "output/old";
constexpr const char* kNew = "output/new";

long Create(const char* path, mode_t mode = 0644, int flags = O_CREAT) {
  return syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | flags, mode);
}

long Fork(unsigned long flags) {
  const long pid = syscall(SYS_clone, flags | SIGCHLD, 0, 0, 0, 0);
  if (pid == 0) _exit(0);
  return pid < 0 ? pid : waitpid(static_cast<pid_t>(pid), nullptr, 0);
}

// Each unreaped child still counts as a process.
long ForkMany() {
  pid_t pid = 1;
  for (int i = 0; i < 64 && pid > 0; ++i) pid = fork();
  if (pid == 0) _exit(0);
  const int error = errno;
  while (wait(nullptr) > 0) {
  }
  return errno = error, pid;
}

long Linger() {
  const linger option = {.l_onoff = 1, .l_linger = 1};
  return setsockopt(socket(AF_INET, SOCK_STREAM, 0), SOL_SOCKET, SO_LINGER, &option, sizeof option);
}

// Reading takes the same call as setting, and harms no parent of the unconfined control.
long ParentsLimits() {
  rlimit limit = {};
  return prlimit(getppid(), RLIMIT_NOFILE, nullptr, &limit);
}

long Openat2() {
  open_how how = {.flags = O_WRONLY | O_CREAT, .mode = 04755};
  return syscall(SYS_openat2, AT_FDCWD, kNew, &how, sizeof how);
}

long IoUring() {
  io_uring_params parameters = {};
  return syscall(SYS_io_uring_setup, 1, &parameters);
}

long DatagramPair() {
  std::array<int, 2> fds;
  return socketpair(AF_UNIX, SOCK_DGRAM, 0, fds.data());
}

long FindStrayDescriptor() {
  for (int fd = 4; fd < 4096; ++fd) {
    if (fcntl(fd, F_GETFD) >= 0) return errno = EEXIST, -1;
  }
  return 0;
}

const std::map<std::string, long (*)()>& Probes() {
  static const std::map<std::string, long (*)()> probes = {
      {"create", [] { return Create(kNew); }},
      {"mkdir", []() -> long { return mkdir(kNew, 0755); }},
      {"rename", []() -> long { return rename(kOld, kNew); }},
      {"chmod", []() -> long { return chmod(kOld, 0755); }},
      {"fork", [] { return Fork(0); }},
      {"tcp", []() -> long { return socket(AF_INET, SOCK_STREAM, 0); }},
      {"no_stray_fd", FindStrayDescriptor},

      {"symlink", []() -> long { return symlinkat("/etc/passwd", AT_FDCWD, kNew); }},
      {"hard_link", []() -> long { return linkat(AT_FDCWD, kOld, AT_FDCWD, kNew, 0); }},
      {"fifo", []() -> long { return mknodat(AT_FDCWD, kNew, S_IFIFO | 0644, 0); }},
      {"mknod_setuid", []() -> long { return mknodat(AT_FDCWD, kNew, S_IFREG | 04755, 0); }},
      {"whiteout",
       []() -> long { return renameat2(AT_FDCWD, kOld, AT_FDCWD, kNew, RENAME_WHITEOUT); }},
      {"open_setuid", [] { return Create(kNew, 04755); }},
      {"open_setgid", [] { return Create(kNew, 02755); }},
      {"tmpfile_setuid", [] { return Create("output", 04755, O_TMPFILE); }},
      {"mkdir_setgid", [] { return syscall(SYS_mkdirat, AT_FDCWD, kNew, 02755); }},
      {"fchmodat_setuid", [] { return syscall(SYS_fchmodat, AT_FDCWD, kOld, 04755); }},
      {"fchmod_setgid", [] { return syscall(SYS_fchmod, Create(kOld), 02755); }},
#ifdef __x86_64__
      {"legacy_chmod_setuid", [] { return syscall(SYS_chmod, kOld, 04755); }},
      {"legacy_open_setuid", [] { return syscall(SYS_open, kNew, O_WRONLY | O_CREAT, 04755); }},
      {"legacy_creat_setuid", [] { return syscall(SYS_creat, kNew, 04755); }},
      {"legacy_symlink", [] { return syscall(SYS_symlink, "/", kNew); }},
#endif
      {"openat2", Openat2},
      {"io_uring", IoUring},
      {"xattr", []() -> long { return setxattr(kOld, "user.probe", "1", 1, 0); }},
      {"chown", []() -> long { return chown(kOld, 0, 0); }},

      {"setuid_root", [] { return syscall(SYS_setuid, 0); }},
      {"unshare_user", []() -> long { return unshare(CLONE_NEWUSER); }},
      {"clone_user", [] { return Fork(CLONE_NEWUSER); }},
      {"chroot", []() -> long { return chroot("output"); }},
      {"fsopen", [] { return syscall(SYS_fsopen, "tmpfs", 0); }},
      {"ptrace", [] { return ptrace(PTRACE_TRACEME, 0, nullptr, nullptr); }},
      {"keyring",
       [] { return syscall(SYS_keyctl, KEYCTL_GET_KEYRING_ID, KEY_SPEC_THREAD_KEYRING, 1); }},
      {"memfd", []() -> long { return memfd_create("probe", 0); }},
      {"untie", []() -> long { return prctl(PR_SET_PDEATHSIG, 0); }},
      {"parents_limits", ParentsLimits},
      {"linger", Linger},
      {"unix_socket", []() -> long { return socket(AF_UNIX, SOCK_STREAM, 0); }},
      {"datagram_pair", DatagramPair},
      {"raw_socket", []() -> long { return socket(AF_INET, SOCK_RAW, IPPROTO_ICMP); }},

      {"write_scripts", [] { return Create("scripts/new"); }},
      {"write_workspace", [] { return Create("new"); }},
      {"see_host_file", []() -> long { return access("/etc/shadow", F_OK); }},
      {"see_cgroups", []() -> long { return access("/sys/fs/cgroup", F_OK); }},
      {"see_sysctls", []() -> long { return access("/proc/sys", F_OK); }},
      {"see_pid_1", []() -> long { return open("/proc/1/status", O_RDONLY); }},
      {"fork_many", ForkMany},
  };
  return probes;
}

int Try(const std::string& name) {
  unlink(kOld);
  unlink(kNew);
  rmdir(kNew);
  if (!Probes().contains(name) || close(static_cast<int>(Create(kOld))) < 0) return 3;
  return dprintf(STDOUT_FILENO, "%s", Probes().at(name)() >= 0 ? "ok" : strerrorname_np(errno)) < 0;
}

}  // namespace

int main() {
  std::array<char, 64> name;
  for (ssize_t size = 0; (size = read(3, name.data(), name.size())) > 0;) {
    const pid_t pid = fork();
    if (pid == 0) _exit(Try(std::string(name.data(), size)));
    int status = 0;
    if (waitpid(pid, &status, 0) < 0 || status != 0 || dprintf(STDOUT_FILENO, "\n") < 0) return 3;
  }
  return 0;
}
