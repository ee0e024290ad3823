// kernel-without FEATURE PROGRAM ARG... runs the program, and all that it starts, as if the kernel
// lacked a feature. A seccomp filter gives the answers that such a kernel gives.
//
//   user-namespaces, net-namespaces  unshare fails with ENOSPC, as when user.max_*_namespaces is 0
//   id-mapped-mounts                 mount_setattr fails with EINVAL if it has MOUNT_ATTR_IDMAP
//   landlock-2                       Landlock's version is 1, as in Linux 5.13 to 5.18
//   the name of a system call        that call fails with ENOSYS

#include <err.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <linux/mount.h>
#include <poll.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <string>

namespace {

int AddRule(scmp_filter_ctx filter, const std::string& feature) {
  const auto add = [filter](uint32_t action, const char* call, auto... conditions) {
    return seccomp_rule_add(filter, action, seccomp_syscall_resolve_name(call),
                            sizeof...(conditions), conditions...);
  };
  if (feature == "user-namespaces" || feature == "net-namespaces") {
    const uint64_t flag = feature == "user-namespaces" ? CLONE_NEWUSER : CLONE_NEWNET;
    return add(SCMP_ACT_ERRNO(ENOSPC), "unshare", scmp_arg_cmp{0, SCMP_CMP_MASKED_EQ, flag, flag});
  }
  // A filter can neither read a call's memory nor return 1, so these two go to Answer.
  if (feature == "id-mapped-mounts") return add(SCMP_ACT_NOTIFY, "mount_setattr");
  if (feature == "landlock-2") {
    return add(SCMP_ACT_NOTIFY, "landlock_create_ruleset",
               scmp_arg_cmp{2, SCMP_CMP_EQ, LANDLOCK_CREATE_RULESET_VERSION, 0});
  }
  return add(SCMP_ACT_ERRNO(ENOSYS), feature.c_str());
}

bool AsksForIdMap(const seccomp_notif& call) {
  const int memory = open(("/proc/" + std::to_string(call.pid) + "/mem").c_str(), O_RDONLY);
  mount_attr change = {};
  const ssize_t count =
      pread(memory, &change, sizeof change, static_cast<off_t>(call.data.args[3]));
  close(memory);
  return count > 0 && (change.attr_set & MOUNT_ATTR_IDMAP) != 0;
}

// Returns when the program, whose pidfd is `program`, has ended.
void Answer(int calls, int program) {
  std::array<pollfd, 2> events = {{{calls, POLLIN}, {program, POLLIN}}};
  while (poll(events.data(), events.size(), -1) > 0 && events[1].revents == 0) {
    seccomp_notif call = {};
    if (ioctl(calls, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0) continue;
    seccomp_notif_resp answer = {.id = call.id};
    if (call.data.nr != SYS_mount_setattr) {
      answer.val = 1;
    } else if (AsksForIdMap(call)) {
      answer.error = -EINVAL;
    } else {
      answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    }
    ioctl(calls, SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
}

// Forks twice, so that the program has no child that it did not start.
void StartAnswering(int calls) {
  const auto program = static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0));
  if (fork() == 0) {
    if (fork() == 0) Answer(calls, program);
    _exit(0);
  }
  wait(nullptr);
  close(calls);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) errx(2, "usage: kernel-without FEATURE PROGRAM ARG...");
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  // Root needs no no-new-privs, and the program must not find it set already.
  if (seccomp_attr_set(filter, SCMP_FLTATR_CTL_NNP, 0) < 0 || AddRule(filter, argv[1]) < 0 ||
      seccomp_load(filter) < 0) {
    errx(2, "cannot take away %s", argv[1]);
  }
  if (const int calls = seccomp_notify_fd(filter); calls >= 0) StartAnswering(calls);
  execvp(argv[2], argv + 2);
  err(2, "%s", argv[2]);
}
