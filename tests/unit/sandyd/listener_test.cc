#include "sandyd/rpc/listener.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>

#include <gtest/gtest.h>

#include "tests/support/scratch.h"

namespace sandy::listener_test {
namespace {

constexpr int kPassRights = 83;

// Returns the errno of sending one byte, with a descriptor or without.
int SendByte(int socket, bool with_descriptor) {
  char byte = 0;
  iovec data = {&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control = {};
  msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
  if (with_descriptor) {
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    *header = {
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    const int passed = STDERR_FILENO;
    std::memcpy(CMSG_DATA(header), &passed, sizeof passed);
  }
  return sendmsg(socket, &message, MSG_NOSIGNAL) < 0 ? errno : 0;
}

TEST(Listener, TakesBytesButNoDescriptors) {
  const Scratch folder;
  const std::string path = folder / "socket";
  const std::unique_ptr<Listener> listener = Listener::Open(path).value();
  const UniqueFd caller(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  if (setsockopt(caller.get(), SOL_SOCKET, kPassRights, &on, sizeof on) < 0) {
    GTEST_SKIP() << "this kernel has no SO_PASSRIGHTS";
  }
  sockaddr_un address = {.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  ASSERT_EQ(connect(caller.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);

  EXPECT_EQ(SendByte(caller.get(), /*with_descriptor=*/false), 0);
  EXPECT_EQ(SendByte(caller.get(), /*with_descriptor=*/true), EPERM);
}

}  // namespace
}  // namespace sandy::listener_test
