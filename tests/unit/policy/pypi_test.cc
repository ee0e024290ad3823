#include "policy/pypi.h"

#include <utility>

#include <gtest/gtest.h>

namespace sandy::policy::pypi_test {
namespace {

TEST(Pypi, AVersionHasOneNormalForm) {
  for (const auto& [written, normal] : {std::pair("1", "1"),
                                        {"v2025.04.00", "2025.4.0"},
                                        {"0!1.0", "1.0"},
                                        {"2!1.0", "2!1.0"},
                                        {"1.0-ALPHA.2", "1.0a2"},
                                        {"1.0b", "1.0b0"},
                                        {"1.0_preview3", "1.0rc3"},
                                        {"1.0c1", "1.0rc1"},
                                        {"1.0-4", "1.0.post4"},
                                        {"1.0rev", "1.0.post0"},
                                        {"1.0a.dev", "1.0a0.dev0"},
                                        {"1.0rc1.post2-dev3", "1.0rc1.post2.dev3"},
                                        {"1.0+Corp-1", "1.0+corp.1"}}) {
    EXPECT_EQ(NormalPypiVersion(written), normal) << written;
  }
  for (const char* text :
       {"", "latest", "1.", "1..0", "1.*", ">=1", "=1", "1,<2", "1.0+", "1.0a1b1", "1.0.dev1.post1",
        "1 ", "1\n", "1;os_name=='x'", "1!", "1.0-"}) {
    EXPECT_EQ(NormalPypiVersion(text), "") << text;
  }
}

TEST(Pypi, ASpecIsANameWithExtrasAndAnExactVersion) {
  const PypiPackage package =
      PypiPackage::Parse("pypi:Sea._Tides[b,A_a,b]@1.0-rc1").value_or(PypiPackage());
  EXPECT_EQ(package.Spec(), "pypi:sea-tides[a-a,b]@1.0rc1");
  EXPECT_EQ(package.Requirement(), "sea-tides[a-a,b]==1.0rc1");
  for (const char* spec : {"a@1", "pypi:a", "pypi:@1", "pypi:-r@1", "pypi:a.@1", "pypi:a/b@1",
                           "pypi:a b@1", "pypi:a[@1", "pypi:a[]@1", "pypi:a[b,]@1", "pypi:a[b]c@1",
                           "pypi:a@1@2", "pypi:a@https://b.test/a.whl", "pypi:*@1"}) {
    EXPECT_FALSE(PypiPackage::Parse(spec)) << spec;
  }
}

TEST(Pypi, AnEntryIsAPatternOrOneVersion) {
  for (const char* entry : {"pypi:*", "pypi:awslabs.*", "pypi:a", "pypi:a@1.0"}) {
    EXPECT_TRUE(IsPypiEntry(entry)) << entry;
  }
  for (const char* entry :
       {"*", "pypi:", "PyPI:a", "pypi:a*@1", "pypi:a@1.*", "pypi:a==1", "pypi:a[b]@1", "pypi:a?"}) {
    EXPECT_FALSE(IsPypiEntry(entry)) << entry;
  }
}

}  // namespace
}  // namespace sandy::policy::pypi_test
