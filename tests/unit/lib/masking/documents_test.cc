#include <absl/strings/escaping.h>
#include <gmock/gmock.h>

#include "lib/masking/cbor_masker.h"
#include "lib/masking/encoded.h"
#include "lib/masking/json_masker.h"
#include "lib/masking/mask.h"
#include "lib/masking/xml_masker.h"
#include "tests/unit/lib/masking/support.h"

namespace sandy::masking::documents_test {
namespace {

using testing::HasSubstr;
using testing::Not;

template <typename Reader>
absl::StatusOr<std::string> Mask(absl::string_view body, size_t piece = 1 << 20,
                                 const DocumentOptions& options = {.page_token_depth = 1}) {
  Rules rules;
  ValueMasker values(rules, options);
  Reader reader(values);
  return InPieces(reader, body, piece);
}

template <typename Reader>
void ExpectExamples(std::initializer_list<const char*> examples) {
  for (const char* example : examples) {
    for (const size_t piece : {1, 5, 4096}) {
      EXPECT_EQ(Mask<Reader>(Original(example), piece).value_or("refused"), Expected(example));
    }
  }
}

TEST(JsonTest, MasksValuesAndLeavesEveryOtherByte) {
  // clang-format off
  ExpectExamples<JsonMasker>({
      R"({ "Variables": {"DB_PASSWORD": "«hunter»", "DB_POOL_MAX": "2", "X": "«§»"}, "n": 1.0e3 })",
      R"({"env":[{"name":"DB_PASSWORD","value":"«hunter»"},{"value":"«plum»","name":"API_TOKEN"},{"name":"MODE","value":"live"}]})",
      R"({"env":[{"name":"DB_PASSWORD","value":"prod-db","type":"PARAMETER_STORE"}]})",
      R"({"Parameter":{"Name":"/shop/x","Value":"«plum»","Type":"SecureString"}})",
      R"({"env":[{"name":"DB_PASSWORD","valueFrom":{"secretKeyRef":{"name":"db","key":"password"}}}]})",
      R"({"Item":{"password":{"S":"«hunter»"},"name":{"S":"ada"},"id":{"S":"§"}}})",
      R"({"Item":{"name":{"S":"smtp.password"},"value":{"S":"«hunter»"}}})",
      R"({"args":["--client-id=§"],"samples":[[1,"2"]],"passwords":[[1,"«123456»"]]})",
      R"({"attributes":[{"key":"password","value":{"stringValue":"«hunter»"}}]})",
      R"({"command":["redis-cli"],"args":["-a","«hunter»","--token","«plum»","--port","80","--key-file=/k"]})",
      R"({"event":"{\"user\":\"é\",\"password\":\"«hunter»\"}"})",
      R"({"columnDefinitions":[{"name":"Name"},{"name":"Age"},{"name":"Password"}],"rows":[{"cells":["db",3,"«hunter»"]}]})",
      R"({"NextToken":"ey~JhbGciOiJIUzI1NiJ9.§.§","LastEvaluatedKey":{"token":{"S":"abc123"}},"Token":"«abc123»"})",
      R"({"Id":"§","Blob":"§","Key":"0123456789abcdef0123456789abcdef"})",
      R"({"sessions":{"«gh~p_§»":"ada"}})",
      "{\"type\":\"ADDED\",\"password\":\"«a»\"}\n{\"type\":\"DELETED\",\"password\":\"«b»\"}\n",
  });
  // clang-format on
}

TEST(JsonTest, ANumberThatIsAPasswordBecomesAString) {
  EXPECT_EQ(
      *Mask<JsonMasker>(R"({"password":123456,"tokens":123456,"a":"{\"pin\":1,\"pwd\":4321}"})"),
      R"({"password":"[masked]","tokens":123456,"a":"{\"pin\":1,\"pwd\":\"[masked]\"}"})");
}

TEST(JsonTest, EscapesHideNothing) {
  EXPECT_EQ(
      *Mask<JsonMasker>(R"({"pass\u0077ord":"x","url":"pg:\/\/a:b@c\u0026\ud83d\ude00\ud83d"})"),
      R"({"pass\u0077ord":"[masked]","url":"pg://a:[masked]@c&😀�"})");
}

TEST(JsonTest, OnlyConfigurationFieldsHaveTags) {
  const std::string body = R"({"Environment":{"PASSWORD":"hunter"},"failure":"password=hunter"})";
  EXPECT_EQ(*Mask<JsonMasker>(body, 99, {.tag_key = "key"}),
            absl::StrCat(R"({"Environment":{"PASSWORD":")", TaggedMask("hunter", "key"),
                         R"("},"failure":"password=[masked]"})"));
}

TEST(JsonTest, LooksInsideBase64AndGzip) {
  const auto release = [](absl::string_view password) {
    const std::string file = Pack({absl::StrCat("#!/bin/sh\nexport PASSWORD=", password, "\n")});
    return absl::StrCat(R"({"release":")", Pack({R"({"file":")" + file + R"("})", true}), R"("})");
  };
  EXPECT_EQ(*Mask<JsonMasker>(release("hunter")), release("[masked]"));
  EXPECT_EQ(*Mask<JsonMasker>(release("${PASSWORD}")), release("${PASSWORD}"));
}

TEST(JsonTest, WhatCannotBeSearchedIsMaskedWhole) {
  const std::string bomb = Pack({std::string(17 * kMiB, 'a'), true});
  EXPECT_EQ(*Mask<JsonMasker>("[\"" + bomb + "\"]"), "[\"" + absl::Base64Escape(kMask) + "\"]");
  std::string deep = "export PASSWORD=hunter and more";
  for (int layer = 0; layer < 12; ++layer) deep = absl::Base64Escape(deep);
  std::string masked = *Mask<JsonMasker>("\"" + deep + "\"");
  masked = masked.substr(1, masked.size() - 2);
  for (std::string inner; absl::Base64Unescape(masked, &inner);) masked = inner;
  EXPECT_EQ(masked, kMask);
}

TEST(JsonTest, FollowsAKeyAcrossALogsEvents) {
  const std::string line = Generated(64);
  const std::string body = absl::StrCat(R"([{"message":")", PemLine("BEGIN"), R"("},{"message":")",
                                        line, R"("},{"message":")", PemLine("END"), R"("}])");
  EXPECT_EQ(*Mask<JsonMasker>(body), absl::StrReplaceAll(body, {{line, kMask}}));
}

TEST(JsonTest, RefusesWhatIsNotJsonBeforePassingItsSecretOn) {
  for (const std::string& body : std::initializer_list<std::string>{
           R"({"password":"hunter)", R"({"password":hunter})", R"({"value":"hunter",)",
           R"({"password" "hunter"})", R"({"password":"x"]hunter)", std::string(600, '[')}) {
    Rules rules;
    ValueMasker values(rules, {});
    JsonMasker masker(values);
    std::string out;
    absl::Status status = masker.Add(body, false, out);
    if (status.ok()) status = masker.Add("", true, out);
    EXPECT_FALSE(status.ok()) << body;
    EXPECT_THAT(out, Not(HasSubstr("hunter")));
  }
  EXPECT_THAT(Mask<JsonMasker>("\"" + std::string(17 * kMiB, 'a'), 65536).status().message(),
              HasSubstr("over 16 MiB"));
}

TEST(XmlTest, MasksValuesAndLeavesEveryOtherByte) {
  // clang-format off
  ExpectExamples<XmlMasker>({
      "<?xml version=\"1.0\"?>\n<R xmlns=\"x\"> <Password>«a&amp;b»</Password><Empty/><Size>2</Size></R>",
      "<R><Parameters><member><ParameterValue>«hunter»</ParameterValue><ParameterKey>DbPassword</ParameterKey></member></Parameters></R>",
      "<R><member><ParameterKey>Size</ParameterKey><ParameterValue>big</ParameterValue></member></R>",
      "<R><HttpHeaderName>X-Api-Key</HttpHeaderName><Values><member>«a»</member><member>«b»</member></Values></R>",
      "<R><Config>&lt;pre_shared_key&gt;«hunter»&lt;/pre_shared_key&gt;</Config></R>",
      "<R><Password>«<![CDATA[a<b]]>»</Password></R>",
      "<R><PasswordLastUsed>2020-01-02T03:04:05Z</PasswordLastUsed><httpTokens>required</httpTokens></R>",
  });
  // clang-format on
}

TEST(XmlTest, RefusesWhatAwsDoesNotWrite) {
  for (const char* body :
       {"<a><b>x</b>", "</a>", "<a>password=x<b/></a>", "<!DOCTYPE a><a/>", "<a"}) {
    EXPECT_FALSE(Mask<XmlMasker>(body).ok()) << body;
  }
}

TEST(CborTest, MasksTextInMapsOfBothKinds) {
  const auto text = [](const std::string& value) {
    return static_cast<char>(0x60 + value.size()) + value;
  };
  const std::string mask = std::string("\x7A\0\0\0\x08", 5) + "[masked]";
  const std::string others =
      text("when") + "\xC1\x1A\x01\x02\x03\x04" + text("list") + "\x82\x80\x42\xFF\xFF";
  const auto counted = [&](const std::string& value) {
    return "\xA3" + others + text("password") + value;
  };
  const auto open = [&](const std::string& value) {
    return "\xBF" + text("Value") + value + others + text("Name") + text("API_TOKEN") + "\xFF";
  };
  for (const size_t piece : {1, 99}) {
    EXPECT_EQ(Mask<CborMasker>(counted(text("hunter")), piece).value(), counted(mask));
    EXPECT_EQ(Mask<CborMasker>(open("\x7F" + text("hun") + text("ter") + "\xFF"), piece).value(),
              open(mask));
  }
  for (const char* body :
       {"\xA1\x61x", "\xFF", "\xA1\x01\x01", "\x7B\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF"}) {
    EXPECT_FALSE(Mask<CborMasker>(body).ok());
  }
}

}  // namespace
}  // namespace sandy::masking::documents_test
