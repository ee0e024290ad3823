// v1/ has a bundle as it was first exported, and its host's key. Every later release must open it.
#include <gtest/gtest.h>

#include "client/bundle/bundle.h"
#include "client/bundle/key_file.h"
#include "client/report/verify.h"

namespace sandy::bundle::saved_test {

std::string Folder() { return SANDY_SOURCE_DIR "/tests/unit/client/bundle/v1/"; }

TEST(SavedBundle, IsGenuineAndGivesItsEvidence) {
  const VerifiedBundle opened =
      OpenAndVerify(Folder() + "session.zip", ReadKeyFile(Folder() + "host.pem").value()).value();
  for (const Alteration& found : opened.verdict.alterations) ADD_FAILURE() << found.detail;
  ASSERT_NE(opened.bundle, nullptr);
  EXPECT_EQ(opened.verdict.claims, 1);
  EXPECT_TRUE(opened.verdict.inventory.absent.empty());

  Bundle& bundle = *opened.bundle;
  const report::CitedFile cited = report::ListCitedFiles(bundle).value().at(0);
  EXPECT_EQ(
      bundle.ReadBody(bundle.contents().runs(0), Bundle::Kind::kExchange, cited.sha256).value(),
      R"({"url":"/boats","boats":3})");
}

}  // namespace sandy::bundle::saved_test
