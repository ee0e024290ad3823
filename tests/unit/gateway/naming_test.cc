#include "gateway/aws/naming.h"

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "tests/unit/gateway/support.h"

namespace sandy::gateway::naming_test {
namespace {

constexpr const char* kAmbiguous = "(ambiguous)";
constexpr const char* kEc2 = "ec2.eu-west-1.amazonaws.com";
constexpr const char* kDynamo = "dynamodb.eu-west-1.amazonaws.com";
constexpr const char* kLambda = "lambda.eu-west-1.amazonaws.com";
constexpr const char* kS3 = "s3.eu-west-1.amazonaws.com";
constexpr const char* kBucket = "photos.s3.eu-west-1.amazonaws.com";
constexpr const char* kForm = "content-type: application/x-www-form-urlencoded";

std::string Name(const char* host, absl::string_view line, absl::string_view headers = "a: b",
                 absl::string_view body = "") {
  const Request request =
      RequestFrom(absl::StrCat(line, " HTTP/1.1\nhost: ", host, "\n", headers, "\n\n", body));
  return NameOperation(EndpointOf(request), request).value_or(kAmbiguous);
}

TEST(Catalog, FindsRegionsAccountsAndBuckets) {
  const Catalog& catalog = SmallCatalog();
  EXPECT_EQ(catalog.Find("ec2.us-gov-west-1.amazonaws.com").value().region, "us-gov-west-1");
  EXPECT_EQ(catalog.Find("iam.amazonaws.com").value().region, "us-east-1");
  EXPECT_EQ(catalog.Find("111122223333.ddb.eu-west-1.amazonaws.com").value().api().service,
            "dynamodb");
  const Endpoint bucket = catalog.Find("us-east-2.s3.eu-west-1.amazonaws.com").value();
  EXPECT_EQ(bucket.bucket, "us-east-2");
  EXPECT_EQ(bucket.region, "eu-west-1");
  EXPECT_EQ(catalog.Find("ec2.s3.amazonaws.com").value().region, "");
  EXPECT_FALSE(catalog.Find(absl::string_view()).has_value());  // Which splits into no labels.
}

TEST(Catalog, KnowsNoNameThatACustomerControls) {
  for (const char* host :
       {"", "amazonaws.com", "ec2-1-2-3-4.eu-west-1.compute.amazonaws.com",
        "ec2.compute-1.amazonaws.com", "ec2.eu-west-1.elb.amazonaws.com",
        "abc.execute-api.eu-west-1.amazonaws.com", "photos.s3-website.eu-west-1.amazonaws.com",
        "photos.s3-website-eu-west-1.amazonaws.com", "x.ec2.eu-west-1.amazonaws.com",
        "x.ddb.eu-west-1.amazonaws.com", "a.b.s3.amazonaws.com", ".s3.amazonaws.com",
        "iam.amazonaws.com.example.test", "ec2.{region}.amazonaws.com", "a,b.s3.amazonaws.com"}) {
    EXPECT_FALSE(SmallCatalog().Find(host)) << host;
  }
}

TEST(Catalog, RefusesADamagedFile) {
  const std::string start = "sandy-catalog 1\napi a a json A escaped\nhost h *\n";
  EXPECT_TRUE(Catalog::Parse(start + "end\n").ok());
  for (const char* rest :
       {"", "route X\nend\n", "route X GET / key\nend\n", "api b b smoke B escaped\nend\n",
        "api b a json B escaped\nhost h *\nend\n"}) {
    EXPECT_THAT(Message(Catalog::Parse(start + rest).status()), testing::HasSubstr("rebuild"));
  }
}

TEST(Naming, QueryRequestsHaveExactlyOneAction) {
  EXPECT_EQ(Name(kEc2, "POST /", kForm, "Version=1&Action=DescribeInstances"), "DescribeInstances");
  EXPECT_EQ(Name(kEc2, "GET /?Action=TerminateInstances"), "TerminateInstances");
  EXPECT_EQ(Name(kEc2, "POST /", kForm, "Action=DescribeNovelties"), "");
  for (const char* more : {"&Action=TerminateInstances", "&action=x", "&Operation=x", "&%41ction=x",
                           "&+Action=x", "&a=b;Action=x"}) {
    EXPECT_EQ(Name(kEc2, "POST /", kForm, absl::StrCat("Action=DescribeInstances", more)),
              kAmbiguous)
        << more;
  }
  const char* body = "Action=DescribeInstances";
  EXPECT_EQ(Name(kEc2, "POST /?Action=TerminateInstances", kForm, body), kAmbiguous);
  EXPECT_EQ(Name(kEc2, "POST /other", kForm, body), kAmbiguous);
  EXPECT_EQ(Name(kEc2, "GET /", kForm, body), kAmbiguous);
  EXPECT_EQ(Name(kEc2, "POST /", "content-type: text/plain", body), kAmbiguous);
  for (const char* more : {"; charset=utf-16", "\ncontent-encoding: gzip", "\nx-amz-target: A.B",
                           "\nsmithy-protocol: rpc-v2-cbor"}) {
    EXPECT_EQ(Name(kEc2, "POST /", absl::StrCat(kForm, more), body), kAmbiguous) << more;
  }
}

TEST(Naming, JsonRequestsGoByTheirTargetAlone) {
  const std::string json = "content-type: application/x-amz-json-1.0\nx-amz-target: ";
  const std::string list = json + "DynamoDB_20120810.ListTables";
  EXPECT_EQ(Name(kDynamo, "POST /", list, "{}"), "ListTables");
  EXPECT_EQ(Name(kDynamo, "POST /", json + "Other.ListTables", "{}"), "");
  EXPECT_EQ(Name(kDynamo, "POST /", json + ".ListTables", "{}"), "");
  EXPECT_EQ(Name(kDynamo, "POST /?Action=DeleteTable", list, "{}"), kAmbiguous);
  EXPECT_EQ(Name(kDynamo, "POST /service/DynamoDB_20120810/operation/DeleteTable", list),
            kAmbiguous);
  EXPECT_EQ(
      Name(kDynamo, "POST /", absl::StrCat(kForm, "\nx-amz-target: DynamoDB_20120810.ListTables"),
           "Action=DeleteTable"),
      kAmbiguous);
}

TEST(Naming, CborRequestsGoByTheirPathAlone) {
  const std::string line = "POST /service/DynamoDB_20120810/operation/ListTables";
  const std::string cbor = "smithy-protocol: rpc-v2-cbor\ncontent-type: application/cbor";
  EXPECT_EQ(Name(kDynamo, line, cbor, "\xA0"), "ListTables");
  EXPECT_EQ(Name(kDynamo, line, cbor + "\nx-amz-target: DynamoDB_20120810.DeleteTable"),
            kAmbiguous);
  EXPECT_EQ(Name(kDynamo, line + "/service/DynamoDB_20120810/operation/DeleteTable", cbor),
            kAmbiguous);
}

TEST(Naming, OneHostCanSpeakTwoProtocols) {
  const char* host = "email.eu-west-1.amazonaws.com";
  EXPECT_EQ(Name(host, "POST /", kForm, "Action=SendEmail"), "SendEmail");
  EXPECT_EQ(Name(host, "GET /v2/email/identities"), "ListEmailIdentities");
  EXPECT_EQ(Name(host, "GET /v2/email/identities?Action=SendEmail"), kAmbiguous);
  EXPECT_EQ(Name(host, "GET /v2/email/identities", kForm, "Action=SendEmail"), kAmbiguous);
}

TEST(Naming, SqsTakesQueriesAtTheRootOrAtAQueue) {
  const char* host = "sqs.eu-west-1.amazonaws.com";
  const char* body = "Action=DeleteQueue";
  EXPECT_EQ(Name(host, "POST /", kForm, body), "DeleteQueue");
  EXPECT_EQ(Name(host, "POST /111122223333/jobs.fifo", kForm, body), "DeleteQueue");
  for (const char* path : {"/jobs", "/1111/jobs", "/111122223333/jobs/x", "/%3111122223333/jobs"}) {
    EXPECT_EQ(Name(host, absl::StrCat("POST ", path), kForm, body), kAmbiguous) << path;
  }
  EXPECT_EQ(Name(host, "POST /",
                 absl::StrCat(kForm, "\nx-amz-target: AmazonSQS.GetQueueAttributes"), body),
            kAmbiguous);
  EXPECT_EQ(Name(kEc2, "POST /111122223333/jobs", kForm, "Action=DescribeInstances"), kAmbiguous);
}

TEST(Naming, TheSigningNameChoosesAmongServicesOnOneHost) {
  const Request request =
      RequestFrom("GET /v2/tiles/1 HTTP/1.1\nhost: maps.geo.eu-west-1.amazonaws.com\n\n");
  const Endpoint maps = EndpointOf(request).SignedAs("geo-maps");
  EXPECT_EQ(maps.api().service, "geo-maps");
  EXPECT_EQ(NameOperation(maps, request).value(), "GetTile");
  for (const char* name : {"geo", "s3", ""}) {
    const Endpoint other = EndpointOf(request).SignedAs(name);
    EXPECT_EQ(other.api().service, "geo") << name;
    EXPECT_EQ(NameOperation(other, request).value(), "") << name;
  }
}

TEST(Naming, RestRequestsTakeTheMostSpecificRoute) {
  for (const auto& [path, name] : std::initializer_list<std::pair<const char*, const char*>>{
           {"", "ListFunctions"},
           {"/?Marker=m", "ListFunctions"},
           {"/a%3Ab%2Fc?Qualifier=1", "GetFunction"},
           {"/defaults", "GetDefaults"},
           {"/f/policy", "GetPolicy"},
           {"/f/policy?Qualifier=1", "GetPolicy"},
           {"/f/policy?novelty", kAmbiguous},
           {"/$LATEST", "GetFunction"},
           {"/f/novelty", ""},
           {"/f/novelty?Action=x", kAmbiguous},
           {"/f?novelty", kAmbiguous},
           {"/%64efaults", kAmbiguous},
           {"/../policy", kAmbiguous},
           {"/%2E%2E/policy", kAmbiguous},
           {"/a%2F..%2Fb", kAmbiguous},
           {"//policy", kAmbiguous},
           {"/f;x", kAmbiguous}}) {
    EXPECT_EQ(Name(kLambda, absl::StrCat("GET /2015-03-31/functions", path)), name) << path;
  }
  EXPECT_EQ(Name(kLambda, "GET /trees/a/b/leaf?any=1"), "GetTree");
  EXPECT_EQ(Name(kLambda, "GET /trees/leaf"), "");
  EXPECT_EQ(Name(kLambda, "GET /trees/a/leaf?Action=x"), kAmbiguous);
  EXPECT_EQ(Name(kLambda, "GET /2015-03-31/functions", "x-amz-target: A.B"), kAmbiguous);
}

TEST(Naming, S3NamesAlikeInBothAddressStyles) {
  for (const auto& [target, name] : std::initializer_list<std::pair<const char*, const char*>>{
           {"/", "ListObjects"},
           {"/?list-type=2&prefix=a", "ListObjectsV2"},
           {"/?acl", "GetBucketAcl"},
           {"/?%73ession", "CreateSession"},
           {"/k?x-id=GetObject&versionId=1", "GetObject"},
           {"/a/../b//", "GetObject"},
           {"//", "GetObject"},
           {"/k?acl", "GetObjectAcl"},
           {"/k?acl&x-id=GetObject", kAmbiguous},
           {"/k?acl&tagging", kAmbiguous},
           {"/k?novelty", kAmbiguous},
           {"/?list-type=2&session", kAmbiguous},
           {"/?list-type=2&list-type=3", kAmbiguous}}) {
    EXPECT_EQ(Name(kBucket, absl::StrCat("GET ", target)), name) << target;
    EXPECT_EQ(Name(kS3, absl::StrCat("GET /photos", target)), name) << target;
  }
  EXPECT_EQ(Name(kS3, "GET /?x-id=ListBuckets"), "ListBuckets");
  for (const char* line : {"GET //k", "GET /../k", "GET /a%2Fb"}) {
    EXPECT_EQ(Name(kS3, line), kAmbiguous) << line;
  }
}

TEST(Naming, S3HeadersAndKeysTellWritesApart) {
  EXPECT_EQ(Name(kBucket, "PUT /k"), "PutObject");
  EXPECT_EQ(Name(kBucket, "PUT /k", "x-amz-copy-source: a/b"), "CopyObject");
  EXPECT_EQ(Name(kBucket, "PUT /k?x-id=PutObject", "x-amz-copy-source: a/b"), kAmbiguous);
  EXPECT_EQ(Name(kBucket, "PUT /k?partNumber=1&uploadId=u"), "UploadPart");
  EXPECT_EQ(Name(kBucket, "PUT /k?uploadId=u"), kAmbiguous);
}

}  // namespace
}  // namespace sandy::gateway::naming_test
