#include "lib/base/capture.h"

#include <poll.h>
#include <sys/stat.h>

#include <gtest/gtest.h>

#include "lib/base/file.h"
#include "lib/base/time.h"
#include "tests/support/scratch.h"

namespace sandy::capture_test {
namespace {

absl::StatusOr<Captured> Shell(const std::string& script, const std::function<bool()>& abandoned) {
  return Capture({"/bin/sh", "-c", script}, {"PATH=/usr/bin:/bin"},
                 {absl::Minutes(1), 1024, abandoned});
}

bool Never() { return false; }

TEST(Capture, GivesBothStreamsAndTheExitCodeWithinItsLimit) {
  const Captured ran = Shell("echo out; echo err >&2; exit 3", Never).value();
  EXPECT_EQ(std::tie(ran.exit_code, ran.out, ran.err), std::tuple(3, "out\n", "err\n"));
  EXPECT_EQ(Shell("yes", Never).status().message(), "printed more than 1 KiB");
}

TEST(Capture, WhatACommandStartedEndsWithItWhenItIsCutShort) {
  const Scratch scratch;
  ASSERT_EQ(mkfifo((scratch / "held").c_str(), 0600), 0);
  const UniqueFd held = Open(scratch / "held", O_RDONLY | O_NONBLOCK).value();
  const auto has_started = [&] {
    char byte = 0;
    return read(held.get(), &byte, 1) == 1;
  };
  const std::string script = "(echo; exec sleep 100) >" + scratch / "held" + " & wait";
  EXPECT_TRUE(absl::IsCancelled(Shell(script, has_started).status()));
  // The pipe hangs up when the child that holds it has gone.
  EXPECT_TRUE(WaitFor(held.get(), POLLIN, After(absl::Seconds(30))).ok());
}

}  // namespace
}  // namespace sandy::capture_test
