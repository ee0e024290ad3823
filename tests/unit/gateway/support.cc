#include "tests/unit/gateway/support.h"

#include <utility>

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "gateway/http/http1.h"

namespace sandy::gateway {

const Catalog& SmallCatalog() {
  static const Catalog catalog = Catalog::Parse(R"(sandy-catalog 1
api ec2 ec2 ec2 AmazonEC2 escaped
host ec2.{region}.amazonaws.com {region}
operations DescribeInstances TerminateInstances
api iam iam query AWSIdentityManagementV20100508 escaped
host iam.amazonaws.com us-east-1
operations ListUsers DeleteUser
api dynamodb dynamodb json DynamoDB_20120810 escaped
host dynamodb.{region}.amazonaws.com {region}
host {account}.ddb.{region}.amazonaws.com {region}
operations ListTables DeleteTable
api ses ses query SimpleEmailService escaped
host email.{region}.amazonaws.com {region}
operations SendEmail
api ses ses rest-json SimpleEmailService_v2 escaped
host email.{region}.amazonaws.com {region}
route ListEmailIdentities GET /v2/email/identities
api lambda lambda rest-json AWSGirApiService escaped
host lambda.{region}.amazonaws.com {region}
route ListFunctions GET /2015-03-31/functions ?Marker
route GetFunction GET /2015-03-31/functions/* ?Qualifier
route GetDefaults GET /2015-03-31/functions/defaults
route GetPolicy GET /2015-03-31/functions/*/policy
route GetTree GET /trees/**/leaf ?*
route UntagResource DELETE /2017-03-31/tags/* !tagKeys
api lambda lambda rest-json - escaped
host lambda.{region}.amazonaws.com {region}
route GetPolicy GET /2015-03-31/functions/*/policy ?Qualifier
api sqs sqs json AmazonSQS escaped
host sqs.{region}.amazonaws.com {region}
operations GetQueueAttributes DeleteQueue
api sqs sqs query AmazonSQS escaped
host sqs.{region}.amazonaws.com {region}
operations GetQueueAttributes DeleteQueue
api geo geo rest-json - escaped
host maps.geo.{region}.amazonaws.com {region}
route GetMapTile GET /maps/v0/tiles/*
api geo-maps geo-maps rest-json - escaped
host maps.geo.{region}.amazonaws.com {region}
route GetTile GET /v2/tiles/*
api s3 s3 s3 AmazonS3 raw
host s3.{region}.amazonaws.com {region}
host {bucket}.s3.{region}.amazonaws.com {region}
host {bucket}.s3.amazonaws.com *
route ListBuckets GET /
route ListObjects GET /*/ ?prefix
route ListObjectsV2 GET /*/ !list-type=2 ?prefix ?delimiter
route CreateSession GET /*/ !session
route GetBucketAcl GET /*/ !acl
route GetObject GET /*/** ?versionId
route GetObjectAcl GET /*/** !acl
route GetObjectTagging GET /*/** !tagging
route PutObject PUT /*/**
route CopyObject PUT /*/** ^x-amz-copy-source
route UploadPart PUT /*/** !partNumber !uploadId
end
)")
                                     .value();
  return catalog;
}

Head HeadFrom(absl::string_view text) {
  std::string input = absl::StrReplaceAll(text, {{"\n", "\r\n"}}) + "\r\n\r\n";
  std::string no_body;
  HttpParser parser(HttpParser::Kind::kRequest);
  const absl::Status parsed = parser.Feed(input, no_body);
  return (parsed.ok() ? absl::StatusOr<Head>(parser.head()) : parsed).value();
}

Request RequestFrom(absl::string_view text) {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(text, absl::MaxSplits("\n\n", 1));
  const Head head = HeadFrom(parts.first);
  Request request = ToRequest(head, {std::string(head.headers.Get("host"))}).value();
  request.body = parts.second;
  return request;
}

Endpoint EndpointOf(const Request& request) {
  return SmallCatalog().Find(request.headers.Get("host")).value();
}

}  // namespace sandy::gateway
