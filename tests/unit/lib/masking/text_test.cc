#include <absl/strings/escaping.h>
#include <gmock/gmock.h>

#include "lib/masking/encoded.h"
#include "lib/masking/file_masker.h"
#include "lib/masking/mask.h"
#include "lib/masking/mask_detector.h"
#include "lib/masking/shapes.h"
#include "tests/unit/lib/masking/support.h"

namespace sandy::masking::text_test {
namespace {

using testing::HasSubstr;
using testing::Not;

// clang-format off
constexpr const char* kByName[] = {
    "DB_PASSWORD=«plum-tree-91»\nDB_POOL_MAX=2\nLOG_LEVEL=debug\n",
    "export PGPASSWORD='«two words»'\n",
    "\uFEFFDB_PASSWORD=«hunter»\r\nNEXT=1\r\n",
    "PGPASSWORD=«hunter» psql -h db\n",
    "PASSPHRASE=«correct horse battery staple»\n",
    "DB_PASS=«a&b;c,d\\ne» # rotated in May\n",
    "run --admin-token=«plum» --port=80", "run --password «hunter» --verbose",
    "db:\n  password: «hunter»\n  pool: 2\n",
    "db:\n  password: &shared «hunter»\n",
    "api_key: |\n  «abc»\n  «def»\nport: 80\n",
    "- name: DB_PASSWORD\n  value: «hunter»\n- name: MODE\n  value: live\n",
    "- value: «hunter»\n  name: DB_PASSWORD\n- value: live\n  name: MODE\n",
    R"({"name": "DB_PASSWORD", "value": "«hun\"ter»"})",
    R"({"msg":"{\"password\":\"«hunter»\",\"user\":\"ada\"}"})",
    R"({"script":"export A=b\nexport API_TOKEN=«hunter»\nrun"})",
    R"("db_password": {"sensitive": true, "value": "«hunter»"})",
    "DbPassword:\n  Type: String\n  NoEcho: true\n  Default: «hunter»\n",
    "ParameterKey=DbPassword,ParameterValue=«hunter» ParameterKey=Size,ParameterValue=2",
    "<db><user>ada</user><password>«hunter»</password></db>",
    R"(<add key="SmtpPassword" value="«hunter»"/>)",
    "define('DB_PASSWORD', '«hunter»');", "'secret_key' => '«hunter»',",
    "Server=db;User Id=ada;Password=«hunter»;Max Pool Size=20",
    "GET /login?user=ada&password=«hunter»&next=%2F HTTP/1.1",
    "level=info cfg={User:ada Password:«hunter» Port:80}",
    "Authorization: Bearer «abc123def»\n", "headers=map[Authorization:[Token «abc123def»]]",
    "Cookie: theme=dark; sid=«abc123def456»\n",
    "requirepass «hunter»\n", "machine git.test login ada password «plum-91»",
    "mysql -u root -p«hunter» shop", "redis-cli -h cache -a «hunter» ping",
    "curl -s -u ada:«hunter» https://shop.test", "CREATE USER app IDENTIFIED BY '«hunter»';",
    "ALTER ROLE app WITH PASSWORD '«hunter»';", "echo 'root:«hunter»' | chpasswd",
    "user,password,team\nada,«hunter»,ops\n\"b,c\",\"«plum»\",dev\n",
    "user,password\rada,«hunter»\rbob,«plum»\r", "note,password\n\"two\nlines\",«hunter»\n5\" disk,x,y\nb,«plum»\n",
    "chpasswd:\n  list: |\n    root:«hunter»\n    ada:«plum»\n  expire: false\n", "REDIS_AUTH=«hunter»\nES_AUTH=«elastic:changeme»\n",
    "A_PASSWORD=«/hunter2»\nB_PASSWORD=«correct/horse/battery»\nC_PASSWORD=«x y&c;d,e»\nD_PASSWORD=/run/db\n",
    "SOMETHING=«§»\n",
    "api_keys:\n  - «plum-91»\n  - «pear-17»\nport: 80\n", "[passwords]\nada = \"«hunter»\"\n\nteam = \"ops\"\n",
    "db_passwords = {\n  ada = \"«hunter»\"\n}\n", "  Vendor:Password = «L3m0n.summer»\n", "token: Some(\"«plum-91»\")",
    "**Password:** `«plum-91»`", "pgp.passPhrase=«four quite plain words»\n", "env(\"SECRET_KEY\", default=\"«plum-91»\")",
    "INSERT INTO t (id, `password`, team) VALUES (1, '«hunter»', 'ops'), (NOW(), '«it''s»', 'dev');",
    "UPDATE t SET `access_token` = '«plum-91»'", "[\"apiKey\"]=>\n  string(6) \"«hunter»\"", "s:8:\"password\";s:6:\"«hunter»\";",
    "lftp -u ada,«hunter» sftp://shop.test", "sqlplus -s ada/«hunter»@orders", "unzip -P «hunter» a.zip", "tool -k «§»",
    "mc alias set store http://store:9000 ada «hunter»", "stats auth admin:«hunter»", "> PASS «Plum-91»\n",
    "auth=('ada', '«hunter»')", "https://shop.test/api?code=«§»", "snmp_community: «plum-91»\n",
    "\"value\": \"«hunter»\",\n  \"type\": \"string\",\n  \"sensitive\": true\n",
    "\x1B[36mpassword\x1B[0m=«hunter» \x1B[36mapi_key=\x1B[0m«plum-91» x",
    "DB_PASSWORD=«correct/horse»\nA_PASSWORD=«[a]b»\nB_PASSWORD=«=a=b;c=d»\nC_PASSWORD=\"«]) x»\"\n",
    "DB_PASSWORD=«CHANGE_ME»\nA_PASSWORD=«2024.11»\nB_PASSWORD=«open(sesame)»\n",
    "{ user: ada, password: «hunter», port: 5432 }", "curl -H 'X-Api-Key: «hunter»' shop.test",
    "args:\n  - --password\n  - «hunter»\n  - --verbose\n", "the password for ada is «plum-tree-91»",
    R"({"auths":{"r.test":{"auth":"«YWRhOnBsdW0=»"}}})", "NEO4J_AUTH=«neo4j/plum-91»\nAUTH=oidc\n",
};

constexpr const char* kByShape[] = {
    "postgres://app:«s3cret»@orders-db:5432/orders", "redis://:«p@ss»@cache:6379/0",
    "amqp://app:«a/b#c»@queue/", "app:«hunter»@tcp(db:3306)/shop",
    "paid with «sk_~live_§».", "cloned with «gh~p_§»", "«xo~xb-1234567890-§»",
    "«ey~JhbGciOiJIUzI1NiJ9.§.§» expired",
    "https://hooks.sl~ack.com/services/T01/B02/«§»",
    "https://b.s3.test/k?X-Amz-Expires=600&X-Amz-Signature=«§»&x-id=GetObject",
    "AK~IAQQQQWWWWEEEERRRR,«§abCD»\n",
};

constexpr const char* kHarmless[] = {
    "arn:aws:secretsmanager:eu-west-1:111122223333:secret:prod/db-Ab12Cd:password::",
    "image: shop/auth-token:v1.2.3", "AWS_ACCESS_KEY_ID=AK~IAQQQQWWWWEEEERRRR\n",
    "NextToken=§\n", "TRACE_ID=§\n", "GIT=0123456789abcdef0123456789abcdef01234567\n",
    "checksum/secret: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef\n",
    "DB_PASSWORD_FILE=/run/secrets/db\n", "DB_PASSWORD=${DB_PASSWORD}\n", "password: {{ .Values.db }}\n",
    "PASSWORD_MIN_LENGTH=12\n", "TOKEN_TTL=3600\n", "max_tokens=4096", "REQUIRE_PASSWORD=true\n",
    "secretName: db-creds\n", "existingSecret: orders\n", "PWD=/home/ada\n", "password=\n", "password= user=ada",
    "FATAL: password authentication failed for user \"app\"", "error: invalid token: signature is invalid",
    "secret \"db-creds-v2\" not found", "--- PASS: TestLogin (0.00s)", "if password == expected",
    R"({"prompt":"password:","user":"ada"})", "http://shop.test:8080/users/@ada", "ssh://git@git.test/shop",
    "iam:ChangePassword kms:GenerateDataKey", "Password: incorrect\n", "PASS: test_login\n",
    "secretKey: password\n", "password = config.db_password\n", "at auth/token.ts:12:5", "mysqld -print",
    "proxy_pass 127.0.0.1:9000;\n", "postgres://app:{{ .password }}@db/orders", "connect(user=user, password=password)",
    "Using --password via the CLI is insecure", "DB_PASSWORD: ${DB_PASSWORD:?required}\n", "ghcr.test/a/token-exchange:sha-3eec1a6",
    "order_key,team\nSMP-2Z2DN4YFLA,ops\n", "API_TOKEN=<your token here>\n", "password: '%env(DB_PASSWORD)%'\n",
    "mysql -p shop", "docker run -p 80:80 shop", "usage: login <password> now",
};
// clang-format on

std::string Mask(absl::string_view text, Finder finder = Finder(), size_t piece = 1 << 20,
                 const TextOptions& options = {}) {
  FileMasker masker(finder, options);
  return InPieces(masker, text, piece).value();
}

TEST(TextTest, MasksOnlyTheSecretWhereverPiecesEnd) {
  for (const auto examples : {std::span<const char* const>(kByName), {kByShape}, {kHarmless}}) {
    for (const char* example : examples) {
      for (const size_t piece : {1, 7, 4096}) {
        EXPECT_EQ(Mask(Original(example), Finder(), piece), Expected(example)) << piece;
      }
    }
  }
}

TEST(TextTest, MaskingTwiceChangesNothing) {
  for (const auto examples : {std::span<const char* const>(kByName), {kByShape}}) {
    for (const char* example : examples) EXPECT_EQ(Mask(Expected(example)), Expected(example));
  }
}

TEST(TextTest, ShapesAloneLeaveNamesAlone) {
  for (const char* example : kByShape) {
    EXPECT_EQ(Mask(Original(example), Finder::ShapesOnly()), Expected(example));
  }
  const std::string code = "function login(password: string, token=next2) {}\n";
  EXPECT_EQ(Mask(code, Finder::ShapesOnly()), code);
}

TEST(TextTest, EveryShapeCompiles) {
  for (const auto shapes : {SecretShapes(), CommandShapes()}) {
    for (const Shape& shape : shapes) EXPECT_FALSE(shape.pattern.AtStart("")) << shape.markers;
  }
}

TEST(TextTest, MasksAPrivateKeyInAnyWrapping) {
  const std::string line = Generated(64);
  for (const std::string newline : {"\n", "\r\n", "\\n", "\n    ", " ", "\n12:00:01 stdout "}) {
    const std::string body = absl::StrCat(line, newline, line, newline, "Ab1=");
    const std::string text = absl::StrCat(PemLine("BEGIN"), newline, body, newline, PemLine("END"));
    for (const size_t piece : {1, 4096}) {
      const std::string masked = Mask("a\n" + text + "\nb\n", Finder(), piece);
      EXPECT_THAT(masked, Not(HasSubstr(line.substr(0, 8))));
      EXPECT_THAT(masked, Not(HasSubstr("Ab1="))) << newline;
      EXPECT_THAT(masked, testing::EndsWith(PemLine("END") + "\nb\n"));
    }
  }
  EXPECT_EQ(Mask(PemLine("BEGIN") + "\n" + line), PemLine("BEGIN") + "\n[masked]");
  const std::string mention = "expected " + PemLine("BEGIN") + " at the start of the file\n";
  EXPECT_EQ(Mask(mention), mention);
}

TEST(TextTest, TheOperatorAddsAndExemptsNames) {
  const auto finder = [] { return Finder(Names({"LICENCE", "px"}, {"PUBLIC_TOKEN", "DEMO_KEY"})); };
  const std::string example =
      "ACME_LICENCE_V2=«gold»\nacmeLicence: «7»\nPX=«a»\nPUBLIC_TOKEN=abc\nDEMO_KEY=sk_~live_§\n"
      "OTHER_TOKEN=«abc»\n";
  EXPECT_EQ(Mask(Original(example), finder()), Expected(example));
}

TEST(TextTest, PassesOnEachCompleteLineAtOnce) {
  Finder finder;
  FileMasker masker(finder, {});
  std::string out;
  ASSERT_TRUE(masker.Add("started\n", false, out).ok());
  EXPECT_EQ(out, "started\n");
  ASSERT_TRUE(masker.Add("token=abc123 ok\npassword=plu", false, out).ok());
  EXPECT_EQ(out, "started\ntoken=[masked] ok\n");
  EXPECT_EQ(masker.count(), 1);
}

TEST(TextTest, OneEndlessLineTakesBoundedMemory) {
  Finder finder;
  TextMasker masker(finder, {.keep_length = true});
  const std::string record = R"({"user":"ada","password":"plum-tree-91"},)";
  std::string body;
  while (body.size() < 4 * kMiB) body += record;
  std::string out;
  for (size_t at = 0; at < body.size(); at += 10'007) {
    ASSERT_TRUE(masker.Add(body.substr(at, 10'007), at + 10'007 >= body.size(), out).ok());
    ASSERT_LT(masker.held_bytes(), 160 * kKiB);
  }
  EXPECT_TRUE(out == absl::StrReplaceAll(body, {{"plum-tree-91", "[masked****]"}}));
  EXPECT_EQ(masker.count(), body.size() / record.size());
}

TEST(FileTest, BytesDecideWhatIsBinary) {
  std::minstd_rand random(7);
  std::string noise;
  while (noise.size() < 2000) noise += static_cast<char>(random());
  const std::string secret = "\npassword=hunter\n";
  for (const std::string& binary : {noise + secret, "\x1F\x8B" + secret, "%PDF-1.4" + secret}) {
    EXPECT_EQ(Mask(binary, Finder(), 100), binary);
  }
  for (const std::string& start :
       {std::string("caf\xE9"), std::string("\x1B[31m"), std::string(5000, '\0')}) {
    EXPECT_EQ(Mask(start + secret), start + "\npassword=[masked]\n");
  }
}

TEST(FileTest, MasksUtf16AsWindowsSavesIt) {
  const auto wide = [](absl::string_view text, bool little) {
    std::string units = little ? "\xFF\xFE" : "\xFE\xFF";
    for (const char c : text) units += little ? std::string{c, '\0'} : std::string{'\0', c};
    return units + "\x04\x04";
  };
  for (const bool little : {true, false}) {
    EXPECT_EQ(Mask(wide("DB_PASSWORD=plum-tree-91\r\nA=b", little), Finder(), 3),
              wide("DB_PASSWORD=[masked****]\r\nA=b", little));
  }
}

TEST(MaskTest, FillersHaveTheSecretsLength) {
  for (size_t size = 0; size < 40; ++size) EXPECT_EQ(MaskOfLength(size).size(), size);
  EXPECT_EQ(MaskOfLength(6), "[mas*]");
  EXPECT_EQ(MaskOfLength(8), kMask);
}

TEST(MaskTest, TagsTellSecretsApartUnderOneKey) {
  EXPECT_THAT(TaggedMask("a", "key"), testing::MatchesRegex(R"(\[masked:[0-9a-f]{8}\])"));
  EXPECT_NE(TaggedMask("a", "key"), TaggedMask("b", "key"));
  EXPECT_NE(TaggedMask("a", "key"), TaggedMask("a", "other"));
}

TEST(MaskTest, TheDetectorFindsEveryFormAcrossPieces) {
  for (const std::string& mask : {std::string(kMask), TaggedMask("a", "key"), MaskOfLength(20)}) {
    const std::string escaped =
        absl::StrReplaceAll(mask, {{"[", "%5B"}, {"]", "%5D"}, {":", "%3A"}, {"*", "%2A"}});
    for (const std::string& form :
         {mask, escaped, absl::Base64Escape(mask), absl::Base64Escape("a" + mask + "z"),
          absl::Base64Escape("ab" + mask + "z")}) {
      MaskDetector detector;
      bool found = false;
      for (const char c : "some text " + form + " more") found = detector.Add({&c, 1});
      EXPECT_TRUE(found) << form;
    }
  }
  EXPECT_TRUE(MaskDetector().Add("a=" + Pack({Pack({"x [masked]"}), /*was_gzipped=*/true}) + "&b"));
  EXPECT_FALSE(MaskDetector().Add("a=" + Pack({"plain", /*was_gzipped=*/true})));
  for (size_t size = 4; size < 12; ++size) {
    EXPECT_TRUE(MaskDetector().Add("a=" + MaskOfLength(size))) << size;
  }
  EXPECT_FALSE(MaskDetector().Add("a masked ball, [masked_ids] and [mask]"));
}

}  // namespace
}  // namespace sandy::masking::text_test
