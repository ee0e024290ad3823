#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "gateway/webhooks/body.h"

namespace sandy::gateway::webhook_body_test {
namespace {

using testing::HasSubstr;

nlohmann::json BodyWith(const std::string& text, bool is_slack, const std::string& pages = "") {
  CallWebhook call;
  call.set_pages_url(pages);
  call.set_is_slack(is_slack);
  CallWebhook::Request& request = *call.add_requests();
  request.set_id("apr-1");
  request.set_requester(text);
  request.set_action(text);
  request.set_target(text);
  request.set_resource(text);
  return nlohmann::json::parse(WebhookBody(call));
}

TEST(WebhookBody, ARequestersTextStaysText) {
  const std::string text = "<!channel> <https://a.test|*see*> & \"\nTo see it: x";
  EXPECT_EQ(BodyWith(text, /*is_slack=*/false)["approvals"][0]["resource"], text);

  const nlohmann::json slack = BodyWith(text, /*is_slack=*/true);
  EXPECT_EQ(slack["text"], BodyWith("other", /*is_slack=*/true)["text"]);
  const nlohmann::json& block = slack["blocks"][1]["text"];
  EXPECT_EQ(block["type"], "plain_text");
  EXPECT_EQ(block["emoji"], false);
  const std::string shown = block["text"];
  EXPECT_THAT(shown, HasSubstr("Action: &lt;!channel&gt; &lt;https://a.test|*see*&gt; &amp; "));
  EXPECT_EQ(shown.find_first_of("<>"), std::string::npos);
  EXPECT_EQ(std::ranges::count(shown, '\n'), 5);
}

TEST(WebhookBody, LinksToThePagesIfThereAreAny) {
  const std::string pages = "https://sandy.test";
  EXPECT_EQ(BodyWith("a", /*is_slack=*/false, pages)["approvals"][0]["url"],
            pages + "/approvals/apr-1");
  EXPECT_FALSE(BodyWith("a", /*is_slack=*/false)["approvals"][0].contains("url"));

  const nlohmann::json slack = BodyWith("<!channel>", /*is_slack=*/true, pages);
  EXPECT_THAT(slack["text"].get<std::string>(), testing::EndsWith(pages + "/approvals"));
  EXPECT_EQ(slack["blocks"][1]["text"]["type"], "plain_text");
  EXPECT_EQ(slack["blocks"][1]["fields"][0]["text"],
            "<" + pages + "/approvals/apr-1|Read it, and decide>");
  EXPECT_FALSE(BodyWith("a", /*is_slack=*/true)["blocks"][1].contains("fields"));
}

TEST(WebhookBody, LongTextCannotMakeSlackRefuseTheMessage) {
  const std::string shown =
      BodyWith(std::string(2048, '&'), /*is_slack=*/true)["blocks"][1]["text"]["text"];
  EXPECT_LE(shown.size(), 3000U);
  EXPECT_THAT(shown, testing::EndsWith("sandyctl approval show apr-1"));
}

}  // namespace
}  // namespace sandy::gateway::webhook_body_test
