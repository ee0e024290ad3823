#include "sandyd/rpc/accounts.h"

#include <nss.h>
#include <sys/resource.h>
#include <unistd.h>

#include <gtest/gtest.h>

#include "lib/accounts/lookup.h"
#include "lib/accounts/lookup_pool.h"
#include "lib/base/file.h"

namespace sandy::accounts_test {
namespace {

TEST(ReadPeer, RefusesWhatCarriesNoCredentials) {
  EXPECT_FALSE(ReadPeer(MakePipe().value().first.get()).ok());
}

// With no descriptor to spare, the account files cannot be read.
void NameRootAndExit(rlim_t descriptors) {
  __nss_configure_lookup("passwd", "files");
  __nss_configure_lookup("group", "files");
  const rlimit limit = {descriptors, descriptors};
  if (setrlimit(RLIMIT_NOFILE, &limit) != 0) _exit(255);
  _exit(accounts::UserName(0).ok() ? 0 : 1);
}

TEST(UserNameDeathTest, ALookupThatFailsIsNotAnAccountWithNoName) {
  EXPECT_EXIT(NameRootAndExit(256), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(NameRootAndExit(0), testing::ExitedWithCode(1), "");
}

TEST(LookupPool, TakesOnlySoMuchAndGoesOnWhenALookupEnds) {
  const accounts::LookupPool pool(/*most_threads=*/1, /*most_waiting=*/1);
  std::promise<void> release;
  ASSERT_TRUE(pool.Start([hung = release.get_future().share()] { hung.wait(); }));
  const auto ran = std::make_shared<std::promise<void>>();
  const std::future<void> waited = ran->get_future();
  const auto second = [ran] {
    ran->set_value();
    return 2;
  };
  EXPECT_TRUE(absl::IsUnavailable(pool.Await<int>(std::chrono::milliseconds(1), second).status()));
  EXPECT_FALSE(pool.Start([] {}));
  release.set_value();
  waited.wait();
  EXPECT_EQ(pool.Await<int>(std::chrono::minutes(1), [] { return 3; }).value(), 3);
}

}  // namespace
}  // namespace sandy::accounts_test
