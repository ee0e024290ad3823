// libsubid's archive calls these two only while it rewrites /etc/subuid, which Sandy never asks of
// it. Refusing here keeps libselinux, libaudit and what they need out of root.

#pragma GCC visibility push(hidden)
extern "C" {

int set_selinux_file_context(const char* /*path*/, unsigned /*mode*/) { return -1; }
int reset_selinux_file_context() { return -1; }

}  // extern "C"
#pragma GCC visibility pop
