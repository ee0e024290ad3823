#include <zlib.h>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include "gateway/filters/chain.h"
#include "tests/unit/lib/masking/support.h"

namespace sandy::gateway::filters_test {
namespace {

using masking::Generated;
using testing::HasSubstr;

Intent Aws(const std::string& service, const std::string& operation) {
  Intent intent;
  intent.mutable_aws()->set_service(service);
  intent.mutable_aws()->set_operation(operation);
  return intent;
}

Intent Kubernetes(const std::string& verb, const std::string& resource) {
  Intent intent;
  intent.mutable_kubernetes()->set_verb(verb);
  intent.mutable_kubernetes()->set_resource(resource);
  return intent;
}

struct Filtered {
  Response response;
  uint64_t masked;
};

absl::StatusOr<Filtered> Through(const Intent& intent, const Response& reply,
                                 const RangeFetch* range = nullptr) {
  masking::Rules rules;
  ASSIGN_OR_RETURN(
      FilterChain chain,
      FilterChain::For(
          reply.status, reply.headers, /*has_body=*/true,
          {.rules = &rules, .form = FormOfReply(intent), .tag_key = "key", .range = range}));
  std::string body;
  constexpr size_t kPiece = 5003;
  for (size_t at = 0; at < reply.body.size(); at += kPiece) {
    std::string piece = reply.body.substr(at, kPiece);
    RETURN_IF_ERROR(chain.Apply(piece, at + kPiece >= reply.body.size()));
    body += piece;
  }
  Response response = chain.Head(body);
  response.body = body;
  return Filtered{response, chain.masked()};
}

uint32_t Crc32(const std::string& bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

TEST(ChainTest, ChecksumsStayUnlessTheBodyIsEdited) {
  const Headers sums = {{"x-amz-checksum-crc32", "AAAA"}, {"x-amz-crc32", "1"}, {"etag", "\"e\""}};
  const Intent scan = Aws("dynamodb", "Scan");
  EXPECT_EQ(Through(scan, {200, sums, R"({"a":"b"})"})->response.headers.size(), 3);
  const Response edited = Through(scan, {200, sums, R"({"password":"b"})"})->response;
  EXPECT_FALSE(edited.headers.Has("x-amz-checksum-crc32"));
  EXPECT_EQ(edited.headers.Get("x-amz-crc32"), absl::StrCat(Crc32(edited.body)));
  EXPECT_EQ(edited.headers.Get("content-length"), absl::StrCat(edited.body.size()));
  EXPECT_EQ(edited.headers.Get("etag"), "\"e\"");
}

TEST(ChainTest, AnApisUnreadableReplyIsRefusedAndAnotherHostsIsText) {
  const Response broken = {200, {}, R"({"a":"b","password": plum-91})"};
  EXPECT_THAT(Through(Aws("lambda", "GetFunction"), broken).status().message(),
              HasSubstr("withheld"));
  EXPECT_EQ(Through({}, broken)->response.body, R"({"a":"b","password": [masked]})");
  const Response protobuf = {200, {}, std::string("k8s\0\x0A\x01\x02\x03password", 16)};
  EXPECT_FALSE(Through(Kubernetes("list", "pods"), protobuf).ok());
  const Response gzipped = {200, {{"content-encoding", "gzip"}}, "\x1F\x8B..."};
  EXPECT_FALSE(Through({}, gzipped).ok());
  EXPECT_EQ(Through(Aws("s3", "GetObject"), gzipped)->response.body, gzipped.body);
}

TEST(ChainTest, NoReplyThatCanEchoAGuessHasTags) {
  const std::string body = R"({"Parameters":[{"ParameterKey":"Password","DefaultValue":"guess"}]})";
  EXPECT_THAT(Through(Aws("cloudformation", "DescribeStacks"), {200, {}, body})->response.body,
              HasSubstr("[masked:"));
  for (const auto& [intent, status] : {std::pair(Aws("cloudformation", "ValidateTemplate"), 200),
                                       {Aws("cloudformation", "DescribeStacks"), 400},
                                       {Aws("logs", "GetQueryResults"), 200},
                                       {Kubernetes("create", "pods"), 201},
                                       {Intent(), 200}}) {
    EXPECT_THAT(Through(intent, {status, {}, body})->response.body, HasSubstr("[masked]"));
  }
}

TEST(ChainTest, BlobsAreMaskedInBase64) {
  EXPECT_EQ(Through(Aws("kms", "Decrypt"), {200, {}, R"({"Plaintext":"AAEC"})"})->response.body,
            R"({"Plaintext":"W21hc2tlZF0="})");
  EXPECT_THAT(
      Through(Kubernetes("get", "secrets"), {200, {}, R"({"data":{"x":"YQ=="}})"})->response.body,
      HasSubstr(R"("x":"W21hc2tlZD)"));
}

TEST(ChainTest, HeadersAreMaskedToo) {
  const Headers headers = {{"x-amz-meta-password", "hunter"}, {"x-amz-id-2", Generated(60)}};
  const Filtered got = *Through(Aws("s3", "GetObject"), {200, headers, "x"});
  EXPECT_EQ(got.response.headers.Get("x-amz-meta-password"), "[masked]");
  EXPECT_EQ(got.response.headers.Get("x-amz-id-2"), Generated(60));
  EXPECT_EQ(got.masked, 1);
}

TEST(ChainTest, ALogThatStartsWithBinaryDataIsStillMasked) {
  Intent log = Kubernetes("get", "pods");
  log.mutable_kubernetes()->set_subresource("log");
  const std::string dump = "\x1F\x8B" + std::string(600, '\1');
  EXPECT_EQ(Through(log, {200, {}, dump + "\npassword=plum-tree\n"})->response.body,
            dump + "\npassword=[masked]\n");
}

TEST(ChainTest, TheValuesOfALabelAreJudgedByItsName) {
  const auto values = [](const std::string& label) {
    Intent intent;
    intent.set_path("/api/v1/label/" + label + "/values");
    return Through(intent, {200, {}, R"({"status":"success","data":["plum"]})"})->response.body;
  };
  EXPECT_EQ(values("db_password"), R"({"status":"success","data":["[masked]"]})");
  EXPECT_EQ(values("job"), R"({"status":"success","data":["plum"]})");
}

TEST(ChainTest, LokiIsAskedForJson) {
  Intent query;
  query.set_path("/loki/api/v1/query_range");
  Headers headers = {{"accept", "application/vnd.google.protobuf"}};
  AskForReadableReply(query, headers);
  EXPECT_EQ(headers.Get("accept"), "application/json");
}

TEST(ChainTest, KubernetesIsAskedForJson) {
  const auto accept = [](const std::string& asked) {
    Headers headers = {{"accept", asked}};
    AskForReadableReply(Kubernetes("list", "pods"), headers);
    return std::string(headers.Get("accept"));
  };
  EXPECT_EQ(accept("application/vnd.kubernetes.protobuf, */*"), "application/json");
  EXPECT_EQ(accept("application/cbor, application/json;as=Table;v=v1"),
            "application/json;as=Table;v=v1");
}

std::string Event(const std::string& type, const std::string& payload) {
  const auto number = [](size_t value) {
    return std::string{static_cast<char>(value >> 24), static_cast<char>(value >> 16),
                       static_cast<char>(value >> 8), static_cast<char>(value)};
  };
  const std::string headers = "\x0B:event-type\x07" + number(type.size()).substr(2) + type;
  std::string message = number(16 + headers.size() + payload.size()) + number(headers.size());
  message += number(Crc32(message)) + headers + payload;
  return message + number(Crc32(message));
}

TEST(EventStreamTest, MasksEachEventAndDataThatStraddlesTwo) {
  const Intent select = Aws("s3", "SelectObjectContent");
  const std::string stream = Event("Records", "a\npassword=hun") + Event("Cont", "") +
                             Event("Records", "ter") + Event("Other", R"({"token":"abc"})");
  EXPECT_EQ(Through(select, {200, {}, stream})->response.body,
            Event("Records", "a\n") + Event("Cont", "") + Event("Records", "password=[masked]") +
                Event("Other", R"({"token":"[masked]"})"));
  std::string damaged = stream;
  damaged[40] ^= 1;
  EXPECT_FALSE(Through(select, {200, {}, damaged}).ok());
  EXPECT_FALSE(Through(select, {200, {}, stream.substr(0, 50)}).ok());
}

// Answers as S3 does for an object that was uploaded in parts of 50,000 bytes.
Response Serve(const std::string& file, const Request& request) {
  uint64_t first = 0;
  uint64_t last = file.size() - 1;
  if (!request.query.empty()) {
    first = (std::stoull(request.query[0].value) - 1) * 50'000;
    last = first + 49'999;
  } else {
    const std::pair<std::string, std::string> ends =
        absl::StrSplit(request.headers.Get("range").substr(6), '-');
    first = ends.first.empty() ? file.size() - std::stoull(ends.second) : std::stoull(ends.first);
    if (!ends.first.empty() && !ends.second.empty()) last = std::stoull(ends.second);
  }
  if (first >= file.size()) return {.status = 416, .body = "past the end"};
  last = std::min<uint64_t>(last, file.size() - 1);
  return {206,
          {{"content-range", absl::StrCat("bytes ", first, "-", last, "/", file.size())},
           {"etag", "\"e\""}},
          file.substr(first, last - first + 1)};
}

Filtered Fetch(const std::string& file, const Request& asked) {
  RangeFetch fetch = **RangeFetch::For(asked, /*has_parts=*/true);
  Response reply = Serve(file, fetch.NextRequest());
  while (!fetch.IsFinal(reply.status, reply.headers)) {
    EXPECT_TRUE(fetch.Learn(reply.status, reply.headers, reply.body).ok());
    EXPECT_EQ(fetch.NextRequest().headers.Get("if-match"), "\"e\"");
    reply = Serve(file, fetch.NextRequest());
  }
  return Through(Aws("s3", "GetObject"), reply, &fetch).value();
}

Filtered FetchRange(const std::string& file, const std::string& range) {
  return Fetch(file, {.method = "GET", .headers = {{"range", "bytes=" + range}}});
}

TEST(RangeTest, AnyRangesJoinUpToTheWholeMaskedFile) {
  std::string log;
  std::string table = "user,note,password\n";
  for (unsigned line = 0; log.size() < 200'000; ++line) {
    absl::StrAppend(&log, "line ", line, " password=", Generated(5 + line % 50, line), "\n");
    if (line % 99 == 0)
      absl::StrAppend(&log, masking::PemLine("BEGIN"), "\n", Generated(3000), "\n",
                      masking::PemLine("END"), "\n");
    absl::StrAppend(&table, "u", line, ",", std::string(line % 90, 'n'), ",plum", line, "\n");
  }
  std::string wide = "\xFF\xFE";
  for (const char c : log.substr(0, 99'000)) wide += {c, '\0'};
  const std::string archive = "\x1F\x8B" + log;
  for (const std::string& file : {log, table, wide, archive}) {
    const Filtered whole = *Through(Aws("s3", "GetObject"), {200, {}, file});
    ASSERT_EQ(whole.response.body.size(), file.size());
    ASSERT_EQ(whole.masked > 100, file != archive);
    std::minstd_rand random(3);
    for (size_t first = 0, size = 0; first < file.size(); first += size) {
      size = 1 + random() % (random() % 2 == 0 ? 9 : 30'000);
      const Response part = FetchRange(file, absl::StrCat(first, "-", first + size - 1)).response;
      ASSERT_TRUE(part.body == whole.response.body.substr(first, size)) << first << "+" << size;
      ASSERT_EQ(part.headers.Get("content-range"),
                absl::StrCat("bytes ", first, "-", first + part.body.size() - 1, "/", file.size()));
    }
    EXPECT_TRUE(FetchRange(file, "-70").response.body ==
                whole.response.body.substr(file.size() - 70));
    EXPECT_TRUE(FetchRange(file, "90000-").response.body == whole.response.body.substr(90'000));
    EXPECT_TRUE(Fetch(file, {.method = "GET", .query = {{"partNumber", "2"}}}).response.body ==
                whole.response.body.substr(50'000, 50'000));
    EXPECT_EQ(FetchRange(file, absl::StrCat(file.size(), "-")).response.status, 416);
  }
}

TEST(RangeTest, CountsOnlySecretsInTheRange) {
  const std::string file = "password=hunter\nmode=live\n";
  EXPECT_EQ(FetchRange(file, "10-11").masked, 1);
  EXPECT_EQ(FetchRange(file, "16-20").masked, 0);
}

TEST(RangeTest, RefusesWhatItCannotFetchWithOverlap) {
  for (const char* range :
       {"bytes=0-1,5-6", "bytes=5-1", "lines=1-2", "bytes=-", "bytes=7", "bytes=+1-2"}) {
    EXPECT_FALSE(RangeFetch::For({.method = "GET", .headers = {{"range", range}}}, false).ok())
        << range;
  }
  const Response part = {206, {{"content-range", "bytes 10-12/99"}}, "ter"};
  const RangeFetch fetch =
      **RangeFetch::For({.method = "GET", .headers = {{"range", "bytes=10-12"}}}, false);
  EXPECT_FALSE(Through({}, part, &fetch).ok());
  EXPECT_FALSE(Through({}, part).ok());
}

}  // namespace
}  // namespace sandy::gateway::filters_test
