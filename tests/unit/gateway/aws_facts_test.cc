// The accounts, buckets and options that the gateway finds in a request to AWS.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "gateway/aws/documents.h"
#include "gateway/aws/facts.h"
#include "gateway/aws/headers.h"
#include "gateway/aws/queries.h"

namespace sandy::gateway::aws_facts_test {
namespace {

using enum Protocol;
using testing::HasSubstr;

// In every text of a case, "@@" stands for an account's number.
struct Case {
  Protocol protocol;
  std::string action;
  std::string body;
  std::string expected;
  std::string target = "/";
  Headers headers = {};
  std::string host = "service.eu-west-1.amazonaws.com";
};

std::string Fill(absl::string_view text) {
  return absl::StrReplaceAll(text, {{"@@", "999988887777"}});
}

// What is found, as words; or the error.
std::string Facts(const Case& one) {
  const size_t colon = one.action.find(':');
  Api api;
  api.service = one.action.substr(0, colon);
  api.protocol = one.protocol;
  const std::string host = Fill(one.host);
  const Endpoint endpoint = {
      .apis = {&api},
      .bucket = host.find(".s3") == std::string::npos ? "" : host.substr(0, host.find('.'))};
  const std::string target = Fill(one.target);
  const size_t mark = std::min(target.find('?'), target.size());
  Request request = {.method = "POST",
                     .path = target.substr(0, mark),
                     .query = ParseQuery(absl::ClippedSubstr(target, mark + 1)).value(),
                     .body = Fill(one.body)};
  for (const auto& [name, value] : one.headers) request.headers.Add(name, Fill(value));

  const absl::StatusOr<AwsCall> call =
      FindFacts(endpoint, host, one.action.substr(colon + 1), request);
  if (!call.ok()) return Message(call.status());
  std::vector<std::string> words(call->named_accounts().begin(), call->named_accounts().end());
  for (const Bucket& bucket : call->buckets()) words.push_back(bucket.name());
  for (const int option : call->options()) {
    words.push_back(AwsCall::Option_Name(static_cast<AwsCall::Option>(option)));
  }
  if (!call->stopped_query().empty()) words.push_back("stops " + call->stopped_query());
  return absl::StrJoin(words, " ");
}

void ExpectFacts(const std::vector<Case>& cases) {
  for (const Case& one : cases) {
    EXPECT_EQ(Facts(one), Fill(one.expected)) << one.action << " " << one.target << " " << one.body;
  }
}

std::string CborText(const std::string& text) {
  return absl::StrCat("\x78", std::string(1, static_cast<char>(Fill(text).size())), text);
}

// One stored block. Its checksum is computed here, so that the test needs no compressor.
std::string Gzip(const std::string& text) {
  const std::string plain = Fill(text);
  uint32_t crc = ~0U;
  for (const char c : plain) {
    crc ^= static_cast<uint8_t>(c);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1U ^ ((crc & 1U) != 0 ? 0xEDB88320U : 0);
  }
  const auto little = [](size_t number, size_t size) {
    std::string bytes;
    for (size_t i = 0; i < size; ++i) bytes += static_cast<char>(number >> 8 * i);
    return bytes;
  };
  return absl::StrCat("\x1F\x8B\x08", std::string(7, '\0'), "\x01", little(plain.size(), 2),
                      little(~plain.size(), 2), plain, little(~crc, 4), little(plain.size(), 4));
}

TEST(AwsFacts, FindsAnArnInEveryProtocolAndUnderItsEscapes) {
  ExpectFacts({
      {kQuery, "sns:GetTopicAttributes", "TopicArn=arn%3Aaws%3Asns%3Aeu-west-1%3A@@%3At", "@@"},
      {kQuery, "sns:GetTopicAttributes", "TopicArn=+ARN:aws-cn:sns:r:%39999%388887777:t", "@@"},
      {kQuery, "sns:GetTopicAttributes", "", "@@", "/?TopicArn=arn:aws:sns:r:@@:t"},
      {kQuery, "sns:GetTopicAttributes", "TopicArn=%25zz+arn%253Aaws:sns:r:@@:t", "@@"},
      {kQuery, "iam:GetPolicy", "PolicyArn=arn:aws:iam::@@:policy/p", "@@"},
      {kJson, "kms:DescribeKey", R"({"KeyId":"\u0061rn:aws:kms:r:@@:key\/k"})", "@@"},
      {kJson, "kms:DescribeKey", R"({"KeyId":"arn:aws:kms:r:@@:key/k","KeyId":"own"})", "@@"},
      {kJson, "kms:DescribeKey", R"({"KeyId":"arn:aws:arn:aws:kms:r:@@:key/k"})", "@@"},
      {kJson, "dynamodb:BatchGetItem", R"({"RequestItems":{"arn:aws:dynamodb:r:@@:table/key":{}}})",
       "@@"},
      {kJson,
       "kms:DescribeKey",
       Gzip(R"({"KeyId":"arn:aws:kms:r:@@:key/k"})"),
       "@@",
       "/",
       {{"content-encoding", "gzip"}}},
      {kCbor, "kms:DescribeKey",
       "\xBF" + CborText("At") + "\xC1\x01" + CborText("KeyId") + "\x7F" + CborText("arn:aw") +
           CborText("s:kms:r:@@:key/k") + "\xFF\xFF",
       "@@"},
      {kRestJson, "lambda:ListTags", "", "@@", "/tags/arn%3Aaws%3Alambda%3Ar%3A@@%3Afunction%3Af"},
      {kRestJson,
       "iot:ListPrincipalThings",
       "",
       "@@",
       "/principals/things",
       {{"x-amzn-principal", "arn:aws:iot:r:@@:cert/c"}}},
      {kRestXml, "cloudfront:GetRealtimeLogConfig",
       "<R xmlns='urn:a'><ARN>&#97;rn:aws:<![CDATA[cloudfront::]]>@@<!-- -->:c/n</ARN></R>", "@@"},
  });
}

TEST(AwsFacts, FindsAccountsThatAreInNoArn) {
  ExpectFacts({
      {kJson, "sqs:GetQueueAttributes", R"({"QueueUrl":"https://sqs.r.amazonaws.com/@@/q"})", "@@"},
      {kQuery, "sqs:GetQueueAttributes", "QueueUrl=http%3A%2F%2Fh%3A1%2F@@%2Fq.fifo", "@@"},
      {kJson, "sqs:GetQueueUrl", R"({"QueueOwnerAWSAccountId":"@@"})", "@@"},
      {kJson, "ecr:ListImages", R"({"registryId":@@})", "@@"},
      {kJson, "glue:GetTables", R"({"CatalogId":"@@:lake/a"})", "@@"},
      {kJson, "glue:GetTables", R"({"CatalogId":"9999-8888-7777"})", "@@"},
      {kRestJson, "codeartifact:DescribeDomain", "", "@@", "/v1/domain?domain-owner=@@"},
      {kRestJson, "backup:DescribeBackupVault", "", "@@", "/v/n?backupVaultAccountId=@@"},
      {kRestJson, "glacier:ListVaults", "", "@@", "/@@/vaults"},
      {kRestJson, "quicksight:ListDashboards", "", "@@", "/accounts/@@/dashboards"},
      {kRestJson, "lambda:GetFunction", "", "@@", "/2015-03-31/functions/@@%3Afunction%3Af"},
      {kRestJson, "lambda:GetFunction", "", "@@", "/2015-03-31/functions/eu-west-1%3A@@%3Af"},
      {kRestXml, "s3:ListJobs", "", "@@", "/v20180820/jobs", {{"x-amz-account-id", "@@"}}},
      {kJson, "dynamodb:ListTables", "{}", "@@", "/", {}, "@@.ddb.eu-west-1.amazonaws.com"},
      {kJson, "organizations:InviteAccountToOrganization", R"({"AccountId":"@@"})", "@@"},
      {kJson, "logs:StartQuery", R"({"queryString":"SOURCE 'arn:aws:logs:r:@@:log-group:g'"})",
       "@@"},
  });
}

TEST(AwsFacts, FindsBuckets) {
  const std::string own = "own.s3.eu-west-1.amazonaws.com";
  const auto copy = [&](const char* source, const char* expected) {
    return Case{kS3, "s3:CopyObject", "", expected, "/k", {{"x-amz-copy-source", source}}, own};
  };
  const auto fetch = [](const std::string& url, const char* expected) {
    return Case{kQuery, "cloudformation:ValidateTemplate", "TemplateURL=" + PercentEncode(url),
                expected};
  };
  ExpectFacts({
      {kS3, "s3:GetObject", "", "own", "/arn:aws:s3:::x?prefix=arn:aws:sns:r:@@:t", {}, own},
      {kS3, "s3:GetObject", "", "Old.Name", "/Old.Name/k"},
      {kS3, "s3:ListObjectsV2", "", "b", "/b"},
      {kS3, "s3:ListBuckets", "", ""},
      {kS3,
       "s3:GetObject",
       "",
       "@@ accesspoint/a-b",
       "/k",
       {},
       "a-b-@@.s3-accesspoint.eu-west-1.amazonaws.com"},
      {kS3, "s3:PutObject", "s3://content", "own", "/k", {{"x-amz-meta-a", "s3://x"}}, own},
      {kS3,
       "s3:PutBucketLogging",
       "<S><TargetBucket>theirs</TargetBucket></S>",
       "own theirs",
       "/?logging",
       {},
       own},
      {kS3,
       "s3:PutBucketReplication",
       "<S "
       "xmlns='http://s3.amazonaws.com/doc/2006-03-01/'><Bucket>arn:aws:s3:::theirs</Bucket></S>",
       "own theirs",
       "/?replication",
       {},
       own},
      copy("/theirs/k", "own theirs"),
      copy("th%65irs%2Fk?versionId=1", "own theirs"),
      copy("arn:aws:s3:eu-west-1:@@:accesspoint/a/object/k", "@@ accesspoint/a own"),
      copy("//theirs/k", "own OUTSIDE_NAME"),
      copy("../theirs/k", "own OUTSIDE_NAME"),
      fetch("https://a.b.s3.eu-west-1.amazonaws.com/t.json", "a.b"),
      fetch("https://s3-eu-west-1.amazonaws.com/b/t.json?versionId=1", "b"),
      fetch("https://own.s3.x.s3.amazonaws.com/t", "own.s3.x"),
      fetch("https://example.test/t", "FETCHES_URL"),
      fetch("https://own.s3.amazonaws.com.example.test/t", "own FETCHES_URL"),
      fetch("https://own.s3.amazonaws.com@example.test/t", "own FETCHES_URL"),
      fetch("https://s3.amazonaws.com/own/%2e./theirs/t", "own FETCHES_URL"),
      fetch("https://own.s3-website-eu-west-1.amazonaws.com/t", "FETCHES_URL"),
      {kJson, "athena:StartQueryExecution",
       R"({"QueryString":"UNLOAD (x) TO 's3://a/'","R":{"OutputLocation":"s3://b/p"}})", "a b"},
      {kS3, "s3:GetObject", "", "own.s3.amazonaws.com", "/own.s3.amazonaws.com/k"},
      {kRestXml, "cloudfront:CreateDistribution", "<L><Bucket>b.s3.amazonaws.com</Bucket></L>",
       "b"},
      {kRestJson, "databrew:CreateDataset", R"({"Input":{"S3":{"Bucket":"b"}}})", "b"},
      {kQuery, "cloudformation:CreateStackInstances", "T.AccountsUrl=s3://b/list", "b"},
      {kEc2, "ec2:ExportImage", "S3ExportLocation.S3Bucket=theirs", "theirs"},
  });
}

TEST(AwsFacts, PassesOverSearchTermsContentAndWhatIsPublic) {
  ExpectFacts({
      {kJson, "logs:FilterLogEvents", R"({"filterPattern":"arn:aws:iam::@@:role/r s3://b"})", ""},
      {kJson, "logs:StartQuery", R"({"queryString":"filter a = 'arn:aws:iam::@@:role/r'"})", ""},
      {kJson, "logs:GetLogEvents", R"({"logGroupName":"@@","logStreamName":"a:@@:b"})", ""},
      {kJson, "cloudtrail:LookupEvents",
       R"({"LookupAttributes":[{"AttributeValue":"arn:aws:s3:::b"}]})", ""},
      {kQuery, "iam:SimulateCustomPolicy", "ResourceArns.member.1=arn:aws:sqs:r:@@:q", ""},
      {kJson, "ce:GetReservationPurchaseRecommendation", R"({"AccountId":"@@"})", ""},
      {kJson, "organizations:DescribeAccount", R"({"AccountId":"@@"})", ""},
      {kEc2, "ec2:DescribeImages", "Owner.1=@@&Filter.1.Value.1=arn:aws:iam::@@:role/r", ""},
      {kJson, "dynamodb:GetItem", R"({"Key":{"account":{"S":"arn:aws:iam::@@:root"}}})", ""},
      {kJson, "sqs:SendMessage", R"({"QueueUrl":"jobs","MessageBody":"arn:aws:sns:r:@@:t"})", ""},
      {kRestJson, "lambda:Invoke", "not JSON, arn:aws:sns:r:@@:t", "", "/functions/f/invocations"},
      {kQuery, "cloudformation:ValidateTemplate", "TemplateBody=arn:aws:iam::@@:root", ""},
      {kQuery, "iam:GetPolicy", "PolicyArn=arn:aws:iam::aws:policy/ReadOnlyAccess", ""},
      {kJson, "ssm:GetParameter", R"({"Name":"arn:aws:ssm:r::parameter/aws/service/a"})", ""},
      {kRestJson, "glacier:ListVaults", "", "", "/-/vaults"},
      {kRestJson, "s3vectors:GetIndex", R"({"vectorBucketName":"v"})", ""},
      {kS3, "s3:GetObject", "", "b", "/b/k", {{"x-amz-expected-bucket-owner", "@@"}}},
  });
}

TEST(AwsFacts, FindsOptions) {
  ExpectFacts({
      {kJson, "logs:GetLogEvents", R"({"unmask":true})", "UNMASK"},
      {kJson, "logs:GetLogEvents", R"({"unmask":false,"Unmask":1})", "UNMASK"},
      {kCbor, "logs:GetLogEvents", "\xA1" + CborText("unmask") + "\xF5", "UNMASK"},
      {kCbor, "logs:GetLogEvents", "\xA1" + CborText("unmask") + "\x20", "UNMASK"},
      {kCbor, "logs:GetLogEvents", "\xA1" + CborText("unmask") + "\xF4", ""},
      {kJson, "logs:GetLogEvents", R"({"unmask":false})", ""},
      {kJson, "logs:StartQuery", R"j({"queryString":"fields UnMask #\n(@message)"})j", "UNMASK"},
      {kJson, "logs:StartQuery", R"({"queryString":"filter a like /unmasked/"})", ""},
      {kJson, "cloudwatch:GetMetricData", R"j({"Q":[{"Expression":"LAMBDA ('f')"}]})j",
       "INVOKES_FUNCTION"},
      {kJson, "cloudwatch:GetMetricData", R"j({"Q":[{"Expression":"SEARCH('{AWS/Lambda}')"}]})j",
       ""},
      {kJson, "ssm:GetPatchBaseline",
       R"({"BaselineId":"arn:aws:ssm:us-east-2:@@:patchbaseline/p"})", ""},
      {kJson, "ssm:GetParameter", R"({"WithDecryption":true})", "WITH_DECRYPTION"},
      {kJson, "ssm:GetParameter", R"({"WithDecryption":false})", ""},
      {kJson, "cloudtrail:StartQuery", R"({"DeliveryS3Uri":"s3://b"})", "b DELIVERS_RESULT"},
      {kS3, "s3:GetObject", "", "b REQUESTER_PAYS", "/b/k", {{"x-amz-request-payer", "requester"}}},
      {kJson, "logs:StopQuery", R"({"queryId":"q"})", "stops q"},
      {kJson, "logs:StopQuery", R"({"queryId":"q","queryId":"r"})", ""},
      {kRestJson, "xray:CancelTraceRetrieval", R"({"RetrievalToken":"t"})", "stops t"},
      {kJson, "sqs:GetQueueAttributes", R"({"QueueUrl":"https://h/111111111111/../@@/q"})",
       "OUTSIDE_NAME"},
      {kJson, "ecr:ListImages", R"({"registryId":"99988887777"})", "OUTSIDE_NAME"},
  });
  EXPECT_EQ(StartedQuery(kJson, "cloudtrail:StartQuery", R"({"QueryId":"q"})"), "q");
  EXPECT_EQ(StartedQuery(kJson, "cloudtrail:DescribeQuery", R"({"QueryId":"q"})"), "");
}

TEST(AwsFacts, RefusesABodyThatItCannotRead) {
  const Headers gzip = {{"content-encoding", "gzip"}};
  const std::string deep(100'000, '[');
  std::string many = "{";
  for (int i = 0; i < 33; ++i) absl::StrAppend(&many, R"("Location":"s3://b)", i, "\",");
  const std::vector<Case> cases = {
      {kJson, "a:B", "{'KeyId':1}", "JSON"},
      {kJson, "a:B", std::string("{}\0{}", 5), "JSON"},
      {kJson, "a:B", "{\"a\":\"\xFF\"}", "JSON"},
      {kRestJson, "a:B", deep + std::string(deep.size(), ']'), "nested too deeply"},
      {kJson, "a:B", "{}", "UTF-8", "/", {{"content-type", "application/json; charset=utf-7"}}},
      {kRestJson, "a:B", "{}", "other than gzip", "/", {{"content-encoding", "br"}}},
      {kJson, "a:B", Gzip("{}") + Gzip("{}"), "one whole gzip", "/", gzip},
      {kJson, "a:B", Gzip("{}").substr(0, 18), "one whole gzip", "/", gzip},
      {kCbor, "a:B", std::string(100'000, '\xC1'), "CBOR"},
      {kCbor, "a:B", std::string(100'000, '\x7F'), "CBOR"},
      {kCbor, "a:B", "\x9B" + std::string(8, '\xFF'), "CBOR"},
      {kCbor, "a:B", "\xA0\xA0", "CBOR"},
      {kRestXml, "a:B", "<!DOCTYPE a [<!ENTITY e 'x'>]><a>&e;</a>", "document type"},
      {kRestXml, "a:B", absl::StrReplaceAll(deep, {{"[", "<a>"}}), "XML"},
      {kQuery, "a:B", "A=%zz", "malformed escape"},
      {kJson, "a:B", many + "\"a\":1}", "32 buckets"},
  };
  for (const Case& one : cases) EXPECT_THAT(Facts(one), HasSubstr(one.expected));
  EXPECT_TRUE(Gunzip(Gzip("12345"), 5).ok());
  EXPECT_FALSE(Gunzip(Gzip("12345"), 4).ok());
}

TEST(AwsHeaders, OnlyThoseThatAnOperationCanUseAreKept) {
  const auto kept = [](Protocol protocol, const char* method) {
    Request request = {.method = method};
    for (const char* name :
         {"user-agent", "x-amz-user-agent", "referer", "x-amzn-trace-id", "traceparent",
          "amz-sdk-invocation-id", "x-note", "cookie", "range", "x-amz-meta-a", "content-type"}) {
      request.headers.Add(name, "text");
    }
    KeepAwsHeaders(protocol, request);
    KeepAwsHeaders(protocol, request);
    std::string text;
    for (const auto& [name, value] : request.headers) absl::StrAppend(&text, name, "=", value, " ");
    return text;
  };
  const std::string always = "user-agent=sandy x-amz-user-agent=sandy range=text ";
  EXPECT_EQ(kept(kS3, "GET"), always);
  EXPECT_EQ(kept(kS3, "PUT"), always + "x-amz-meta-a=text content-type=text ");
}

}  // namespace
}  // namespace sandy::gateway::aws_facts_test
