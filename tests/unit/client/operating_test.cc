#include <gtest/gtest.h>

#include "sandyctl/diagnosis.h"
#include "sandyctl/time_argument.h"

namespace sandy::ctl::operating_test {
namespace {

using Level = Finding::Level;

TEST(ParseTimeArgument, TakesAgesDatesAndTimes) {
  const absl::Time day = absl::FromUnixSeconds(86400);
  for (const auto& [text, seconds] :
       std::vector<std::pair<const char*, int64_t>>{{"90s", -90},
                                                    {"15m", -900},
                                                    {"02h", -7200},
                                                    {"1d", -86400},
                                                    {"1970-01-02", 0},
                                                    {"1970-01-02 01:00", 3600},
                                                    {"1970-01-02T01:00:05", 3605},
                                                    {"1970-01-02T01:00:00.000Z", 3600},
                                                    {"1970-01-02T01:00:00+02:00", -3600}}) {
    EXPECT_EQ(ParseTimeArgument(text, day).value_or(absl::InfinitePast()),
              day + absl::Seconds(seconds))
        << text;
  }
  for (const char* text : {"", "5", "h", "-5m", "+5m", "1.5h", "5w", "yesterday", "infinite-past",
                           "2026-02-30", "26-01-01", "2026-01-01x", "99999999999d"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(ParseTimeArgument(text, day).status())) << text;
  }
}

TEST(Diagnosis, ComparesKernelsAsNumbers) {
  for (const char* release : {"6.1.0-18-amd64", "10.0+", "5.12-rc1"}) {
    EXPECT_EQ(DiagnoseKernel(release, 2).level, Level::kOk) << release;
  }
  for (const char* release : {"5.4.0", "4.19.300", ""}) {
    EXPECT_EQ(DiagnoseKernel(release, 2).level, Level::kFailure) << release;
  }
}

TEST(Diagnosis, NamesTheControllersThatAreMissing) {
  EXPECT_EQ(DiagnoseCgroups("cpuset cpu io memory pids\n", "0::/a\n").level, Level::kOk);
  EXPECT_EQ(DiagnoseCgroups("", "4:pids:/\n3:cpu,cpuacct:/\n2:memory:/a:b\n0::/\n").level,
            Level::kOk);
  EXPECT_EQ(DiagnoseCgroups("cpuset pids\n", "0::/memory\n").detail, "version 2 lacks memory, cpu");
  EXPECT_EQ(DiagnoseCgroups("memory\n", "4:pids:/\n3:cpu:/\n").detail, "version 1 lacks memory");
}

}  // namespace
}  // namespace sandy::ctl::operating_test
