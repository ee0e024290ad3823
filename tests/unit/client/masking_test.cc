#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/common/shape_masking.h"
#include "client/views/masked_counts.h"
#include "lib/base/endpoint_path.h"
#include "lib/masking/known_secrets.h"

namespace sandy::masking_test {
namespace {

using masking::KnownSecrets;
using Strings = std::vector<std::string>;

TEST(KnownSecrets, AreFoundUnderEscapesAndShortOnesOnlyAsWords) {
  const KnownSecrets known({"p@ss \"word\"", "plum", "42"});
  for (const auto& [text, masked] : std::vector<std::pair<std::string, std::string>>{
           {"a p@ss \"word\" b", "a [masked] b"},
           {"x%20p%40ss%20%22word%22%26y", "x%20[masked]%26y"},
           {"p%40ss+%22word%22", "[masked]"},
           {R"(\np\u0040ss \"word\"\n)", R"(\n[masked]\n)"},
           {"plum, plumber, %3Aplum%40", "[masked], plumber, %3A[masked]%40"},
           {"42 100% \\", "42 100% \\"}}) {
    EXPECT_EQ(known.Mask(text).text, masked);
  }
}

TEST(FindSettingSecrets, TakesOnlyWhatIsSecret) {
  masking::Finder finder;
  const std::string hex = absl::StrCat("0f1e2d3c4b5a6978", "8796a5b4c3d2e1f0");
  for (const auto& [words, secrets] : std::vector<std::pair<Strings, Strings>>{
           {{"LOG_LEVEL=debug", "PORT=8080", "MODEL=gpt-4o", "TOKEN_FILE=/run/token", "python3"},
            {}},
           {{"--token", "--verbose", "serve", "https://api.example.com/v2/orders?page=2"}, {}},
           {{"DB_PASSWORD=two words", "ACME=" + hex}, {hex, "two words"}},
           {{"-password", "-plum-91", "-v", "serve"}, {"-plum-91"}},
           {{"--password", "a=b,c", "--api-key=damson"}, {"a=b,c", "damson"}},
           {{"DB=postgres://app:p%40ss@db:5432/orders2"}, {"p%40ss", "p@ss"}},
           {{"redis://:pa/ss#1@cache:6379/0"}, {"pa/ss#1"}},
           {{"https://host:8443/s/plum-tree-91/mcp?api_key=sloe&to=a@b.com"},
            {"plum-tree-91", "sloe"}},
           {{"--header", "Authorization: Bearer quince"}, {"quince"}},
           {{"DSN=Server=db;User=app;Password=medlar;"}, {"medlar"}}}) {
    EXPECT_EQ(masking::FindSettingSecrets(words, finder), secrets) << words[0];
  }
}

TEST(FindSecretsOfValue, TakesAllButPlainSettingsAndOrdinaryWordsOfUrls) {
  masking::Finder finder;
  for (const char* secret : {"SUPER_SECRET_PASSWORD", "my/secret-token1", "$ummertime", "123456"}) {
    EXPECT_EQ(masking::FindSecretsOfValue("ACME", secret, finder), Strings{secret});
  }
  for (const char* setting : {"true", "8080", "/run/acme"}) {
    EXPECT_EQ(masking::FindSecretsOfValue("ACME", setting, finder), Strings{}) << setting;
  }
  EXPECT_EQ(masking::FindSecretsOfValue("AWS_REGION", "eu-west-1", finder), Strings{});
  EXPECT_EQ(masking::FindSecretsOfValue("url", "https://h/plum-tree/mcp?sets=repositories", finder),
            (Strings{"plum-tree", "sets=repositories"}));
}

TEST(MaskEndpointPath, KeepsOnlyKnownWords) {
  EXPECT_EQ(MaskEndpointPath("/api/v1/hunter/mcp/"), "/api/v1/[masked]/mcp/");
}

std::string InChunks(absl::string_view bytes, size_t size) {
  std::string seen;
  client::RunMasker masker([&](const v1::RunEvent& event) { seen += event.output().data(); });
  for (size_t at = 0; at < bytes.size(); at += size) {
    v1::RunEvent event;
    event.mutable_output()->set_data(std::string(bytes.substr(at, size)));
    masker.Add(event);
  }
  v1::RunEvent end;
  end.mutable_finished();
  masker.Add(end);
  return seen;
}

TEST(RunMasker, GivesTheSameWhereverChunksAreCut) {
  const std::string token = absl::StrCat("ghp_", "0123456789abcdefghijklmnop");
  const std::string controls(600, '\0');
  for (const size_t size : {1, 7, 513, 100'000}) {
    EXPECT_EQ(InChunks(absl::StrCat("é ", token, " Bearer ", token.substr(4), "\n"), size),
              "é [masked] Bearer [masked]\n");
    EXPECT_EQ(InChunks(absl::StrCat(controls, "\n", token), size),
              controls + "\n[masked" + std::string(token.size() - 8, '*') + "]");
    EXPECT_EQ(InChunks("\x1B[1;32m" + token + "\x1B[0m", size), "\x1B[1;32m[masked]\x1B[0m");
  }
}

TEST(MaskedCounts, AddsUpEachAction) {
  client::MaskedCounts counts;
  counts.Add("tool env", 0);
  EXPECT_EQ(counts.ToText(), "");
  counts.Add("lambda:GetFunction", 2);
  counts.Add("output", 1);
  counts.Add("lambda:GetFunction", 1);
  EXPECT_EQ(counts.ToText(), "masked 4 secret values: lambda:GetFunction (3), output (1)");
}

}  // namespace
}  // namespace sandy::masking_test
