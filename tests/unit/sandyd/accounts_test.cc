#include "sandyd/rpc/accounts.h"

#include <nss.h>
#include <sys/resource.h>
#include <unistd.h>

#include <gtest/gtest.h>

#include "lib/base/file.h"

namespace sandy {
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
  _exit(NameCaller({0, 0, {0}}).ok() ? 0 : 1);
}

TEST(NameCallerDeathTest, ALookupThatFailsIsNotAnAccountWithNoName) {
  EXPECT_EXIT(NameRootAndExit(256), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(NameRootAndExit(0), testing::ExitedWithCode(1), "");
}

}  // namespace
}  // namespace sandy
