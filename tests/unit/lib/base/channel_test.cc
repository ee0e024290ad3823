#include "lib/base/channel.h"

#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/time.h"
#include "sandy/internal/jail.pb.h"

namespace sandy::channel_test {
namespace {

class ChannelTest : public testing::Test {
 protected:
  static absl::Time Soon() { return After(absl::Seconds(30)); }

  FdPair sockets_ = MakeSocketPair().value();
  const Channel sender_{std::move(sockets_.first), 0};
  const Channel receiver_{std::move(sockets_.second), 8 * kMiB};
  jail::File message_;
};

TEST_F(ChannelTest, CarriesAMessageLargerThanTheSocketsBufferWithItsDescriptors) {
  jail::File sent;
  sent.set_content(std::string(4 * kMiB, 'x'));
  FdPair pipe = MakePipe().value();
  std::jthread sending([&] { EXPECT_TRUE(sender_.Send(sent, Soon(), {pipe.second.get()}).ok()); });
  std::vector<UniqueFd> fds;
  ASSERT_TRUE(receiver_.Receive(message_, Soon(), &fds).ok());
  sending.join();
  EXPECT_TRUE(message_.content() == sent.content());
  ASSERT_EQ(fds.size(), 1U);
  EXPECT_EQ(fcntl(fds[0].get(), F_GETFD), FD_CLOEXEC);
  ASSERT_TRUE(WriteAll(fds[0].get(), "through").ok());
  fds.clear();
  pipe.second.Reset();
  EXPECT_EQ(ReadAll(pipe.first.get(), 100).value(), "through");
}

TEST_F(ChannelTest, ClosesDescriptorsThatWereNotAskedFor) {
  FdPair pipe = MakePipe().value();
  ASSERT_TRUE(sender_.Send(message_, Soon(), {pipe.second.get()}).ok());
  pipe.second.Reset();
  ASSERT_TRUE(receiver_.Receive(message_, Soon()).ok());
  ASSERT_EQ(fcntl(pipe.first.get(), F_SETFL, O_NONBLOCK), 0);
  EXPECT_TRUE(ReadAll(pipe.first.get(), 1).ok()) << "a writer is still open";
}

TEST_F(ChannelTest, RefusesAnOversizedFrameFromItsLengthAlone) {
  ASSERT_TRUE(WriteAll(sender_.fd(), "\xFF\xFF\xFF\xFF").ok());
  EXPECT_THAT(Message(receiver_.Receive(message_, Soon())),
              testing::HasSubstr("exceeds the limit"));
}

TEST_F(ChannelTest, TellsASilentPeerFromAClosedOne) {
  ASSERT_TRUE(WriteAll(sender_.fd(), "\x05").ok());
  EXPECT_TRUE(absl::IsDeadlineExceeded(receiver_.Receive(message_, absl::Now())));
  sender_.Shutdown();
  EXPECT_TRUE(absl::IsAborted(receiver_.Receive(message_, Soon())));
}

}  // namespace
}  // namespace sandy::channel_test
