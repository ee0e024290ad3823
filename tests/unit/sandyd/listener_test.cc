#include "sandyd/rpc/listener.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>
#include <optional>

#include <gtest/gtest.h>

#include "sandyd/rpc/caller_socket.h"
#include "tests/support/scratch.h"

namespace sandy::listener_test {
namespace {

constexpr int kPassRights = 83;

// Returns the errno of sending one byte, with a descriptor or without.
int SendByte(int socket, std::optional<int> passed) {
  char byte = 0;
  iovec data = {&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control = {};
  msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
  if (passed) {
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    *header = {
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(header), &*passed, sizeof(int));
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

  EXPECT_EQ(SendByte(caller.get(), std::nullopt), 0);
  EXPECT_EQ(SendByte(caller.get(), STDERR_FILENO), EPERM);
}

// A loopback connection that nobody reads from. Closing its last descriptor waits for an hour.
UniqueFd LingeringSocket(int listener) {
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  UniqueFd client(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const linger hour = {.l_onoff = 1, .l_linger = 3600};
  EXPECT_TRUE(bind(listener, generic, size) == 0 && listen(listener, 1) == 0 &&
              getsockname(listener, generic, &size) == 0 &&
              connect(client.get(), generic, size) == 0 &&
              setsockopt(client.get(), SOL_SOCKET, SO_LINGER, &hour, sizeof hour) == 0);
  const std::string filler(1 << 20, 'x');
  while (send(client.get(), filler.data(), filler.size(), MSG_DONTWAIT) > 0) {
  }
  return client;
}

// With an ordinary close, this test never ends.
TEST(CallerSocket, ClosesThoughTheCallerSentSocketsThatLinger) {
  std::array<int, 2> ends = {};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), 0);
  const UniqueFd caller(ends[0]);
  std::array<UniqueFd, 3> listeners;
  {
    const CallerSocket accepted{UniqueFd(ends[1])};
    for (UniqueFd& listener : listeners) {
      listener = UniqueFd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
      ASSERT_EQ(SendByte(caller.get(), LingeringSocket(listener.get()).get()), 0);
    }
  }
  EXPECT_EQ(SendByte(caller.get(), std::nullopt), EPIPE);
}

}  // namespace
}  // namespace sandy::listener_test
