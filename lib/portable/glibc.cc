// Functions that glibc gained after 2.34. The linker takes these in place of glibc's, so a program
// that calls one still loads on the oldest host. This file includes no header that declares them.
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>

#pragma GCC visibility push(hidden)
extern "C" {

int fsopen(const char* type, unsigned flags) {
  return static_cast<int>(syscall(SYS_fsopen, type, flags));
}

int fsconfig(int context, unsigned command, const char* key, const void* value, int extra) {
  return static_cast<int>(syscall(SYS_fsconfig, context, command, key, value, extra));
}

int fsmount(int context, unsigned flags, unsigned attributes) {
  return static_cast<int>(syscall(SYS_fsmount, context, flags, attributes));
}

int open_tree(int dir, const char* path, unsigned flags) {
  return static_cast<int>(syscall(SYS_open_tree, dir, path, flags));
}

int move_mount(int from_dir, const char* from, int to_dir, const char* to, unsigned flags) {
  return static_cast<int>(syscall(SYS_move_mount, from_dir, from, to_dir, to, flags));
}

int mount_setattr(int dir, const char* path, unsigned flags, void* change, size_t size) {
  return static_cast<int>(syscall(SYS_mount_setattr, dir, path, flags, change, size));
}

// Expat salts its hash tables with this. Like glibc's, it ends the process if it cannot.
void arc4random_buf(void* buffer, size_t size) {
  for (size_t filled = 0; filled < size;) {
    const long count =
        syscall(SYS_getrandom, static_cast<char*>(buffer) + filled, size - filled, 0);
    if (count <= 0 && errno != EINTR) __builtin_abort();
    if (count > 0) filled += count;
  }
}

}  // extern "C"
#pragma GCC visibility pop
