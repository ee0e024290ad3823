#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <gtest/gtest.h>

#include "gateway/egress/signing.h"
#include "gateway/egress/tenant.h"
#include "gateway/http/http1.h"
#include "lib/base/crypto.h"

namespace sandy::gateway::egress_test {
namespace {

std::string Jwt(const std::string& subject) {
  const std::string claims = R"({"iss":"https://login.example.com","sub":")" + subject + "\"}";
  return absl::StrCat(absl::WebSafeBase64Escape(R"({"alg":"RS256","typ":"JWT"})"), ".",
                      absl::WebSafeBase64Escape(claims), ".",
                      absl::WebSafeBase64Escape(absl::HexStringToBytes(Sha256Hex(subject))));
}

TEST(SecretScanner, TellsAJwtFromOthersOfItsIssuer) {
  const std::string token = Jwt("sandy");
  for (const std::string& secret : {token, "Bearer " + token}) {
    const SecretScanner scanner({secret});
    for (const std::string& shown :
         {token, token.substr(token.size() - 24), absl::Base64Escape("x" + token),
          absl::BytesToHexString(token)}) {
      EXPECT_TRUE(scanner.Reveals(shown)) << shown;
    }
    EXPECT_FALSE(scanner.Reveals("Authorization: Bearer " + Jwt("ada")));
    EXPECT_FALSE(scanner.Reveals(absl::Base64Escape(Jwt("ada"))));
  }
}

TEST(SecretScanner, TakesAllOfATokenThatHasNoSignatureOrMoreThanAJwt) {
  const std::string token = Jwt("sandy");
  const std::string unsigned_token = token.substr(0, token.rfind('.') + 1);
  EXPECT_TRUE(SecretScanner({unsigned_token}).Reveals(unsigned_token.substr(40, 30)));
  const std::string key = Sha256Hex("key");
  EXPECT_TRUE(SecretScanner({key + ":" + token}).Reveals(key));
}

Request QueryWith(const std::string& query, const std::string& form = "") {
  return {.method = "POST",
          .path = "/api/v1/query",
          .headers = {{"host", "m.test"}, {"content-type", "application/x-www-form-urlencoded"}},
          .body = form,
          .verbatim_query = query};
}

TEST(Tenant, CannotBeNamedInAParameter) {
  const auto passes = [](Request request) { return RemoveTenantChoices(true, request).ok(); };
  for (const char* text : {"tenant=b", "query=up&Tenant_ID=b", "a=1;org_id=b", "%74enant=b",
                           "X-Scope-OrgID=b", "tenant[]=b"}) {
    EXPECT_FALSE(passes(QueryWith(text))) << text;
    EXPECT_FALSE(passes(QueryWith("", text))) << text;
  }
  EXPECT_TRUE(passes(QueryWith("query=up{tenant=%22a%22}", "match[]=tenant_requests")));
}

TEST(Tenant, AFormThatCannotBeReadIsRefused) {
  Request streamed = QueryWith("");
  EXPECT_FALSE(RemoveTenantChoices(false, streamed).ok());
  streamed.headers.Set("content-type", "multipart/form-data; boundary=a");
  EXPECT_FALSE(IsQueryForm(streamed));
  EXPECT_FALSE(RemoveTenantChoices(false, streamed).ok());
  streamed.headers.Set("content-type", "application/json");
  EXPECT_TRUE(RemoveTenantChoices(false, streamed).ok());
  Request compressed = QueryWith("");
  compressed.headers.Set("content-encoding", "gzip");
  EXPECT_FALSE(RemoveTenantChoices(true, compressed).ok());
}

TEST(SignForScript, GivesTheSameRequestWhenItIsRepeated) {
  OpenRun open;
  Credentials& real = *open.add_identities()->mutable_credentials();
  real.set_access_key_id("the-key-id");
  real.set_secret_access_key("the-secret-key");
  real.set_session_token("the-session-token");
  const Identities identities(open, NewPlaceholder());
  Signing signing;
  signing.set_signing_name("aps");
  signing.set_region("eu-west-1");
  const AdmittedServer site = {.is_signed = true};

  Request request = QueryWith("");
  const auto sign = [&] {
    request.verbatim_query = "query=a+%2B+b";
    EXPECT_EQ(SignForScript(signing, site, identities, request, absl::UnixEpoch()).value().size(),
              3);
    return FormatRequestHead(request);
  };
  const std::string first = sign();
  EXPECT_TRUE(first.starts_with("POST /api/v1/query?query=a%20%2B%20b ")) << first;
  EXPECT_EQ(sign(), first);
}

}  // namespace
}  // namespace sandy::gateway::egress_test
