// Requests as the AWS SDK for JavaScript signed them, with the keys and the time below.
#pragma once

#include <array>

#include <absl/time/time.h>

#include "gateway/aws/sigv4.h"

namespace sandy::gateway {

inline Keys FixtureKeys() {
  return {"ASIAFIXTURE000000001", "fixture/secret+key", "fixture-token=="};
}

inline absl::Time FixtureTime() {
  return absl::FromCivil(absl::CivilSecond(2026, 1, 2, 3, 4, 5), absl::UTCTimeZone());
}

struct SignedRequest {
  const char* action;
  const char* text;
};

inline constexpr auto kSdkRequests = std::to_array<SignedRequest>({
    {"ec2:DescribeInstances", R"(POST / HTTP/1.1
content-type: application/x-www-form-urlencoded
content-length: 60
host: ec2.eu-west-1.amazonaws.com
x-amz-date: 20260102T030405Z
x-amz-security-token: fixture-token==
x-amz-content-sha256: a6b3982ede5bdef28b979f2409182abbc3136b4f21d56e6c590b6971e7597454
authorization: AWS4-HMAC-SHA256 Credential=ASIAFIXTURE000000001/20260102/eu-west-1/ec2/aws4_request, SignedHeaders=content-length;content-type;host;x-amz-content-sha256;x-amz-date;x-amz-security-token, Signature=34a1d6bd4a1cf40d12bc2489e655ab419a4a203dbdcd7723167c784f9df473a8

Action=DescribeInstances&Version=2016-11-15&InstanceId.1=i-1)"},
    {"dynamodb:ListTables", R"(POST / HTTP/1.1
content-type: application/x-amz-json-1.0
x-amz-target: DynamoDB_20120810.ListTables
content-length: 11
host: dynamodb.eu-west-1.amazonaws.com
x-amz-date: 20260102T030405Z
x-amz-security-token: fixture-token==
x-amz-content-sha256: a0f855c9bc8d8b3fb4ac4198b14563467ba6466747f6130617092f85e565bb6a
authorization: AWS4-HMAC-SHA256 Credential=ASIAFIXTURE000000001/20260102/eu-west-1/dynamodb/aws4_request, SignedHeaders=content-length;content-type;host;x-amz-content-sha256;x-amz-date;x-amz-security-token;x-amz-target, Signature=40079c75bab01082734352f8d19c93c7e826b8c855ddfced532627364f6c6278

{"Limit":3})"},
    {"lambda:GetFunction",
     R"(GET /2015-03-31/functions/arn%3Aaws%3Alambda%3Aeu-west-1%3A111122223333%3Afunction%3Aa%20b?Qualifier=%24LATEST HTTP/1.1
host: lambda.eu-west-1.amazonaws.com
x-amz-date: 20260102T030405Z
x-amz-security-token: fixture-token==
x-amz-content-sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
authorization: AWS4-HMAC-SHA256 Credential=ASIAFIXTURE000000001/20260102/eu-west-1/lambda/aws4_request, SignedHeaders=host;x-amz-content-sha256;x-amz-date;x-amz-security-token, Signature=e0b7a2e685a2ae115c6e08862cdcc2d7e36d60062107a4516b80833c50b2e8e6

)"},
    {"s3:GetObject", R"(GET /a%20b%2Bc%25/../%C3%A9//d?x-id=GetObject HTTP/1.1
range: bytes=0-9
x-amz-checksum-mode: ENABLED
host: photos.s3.eu-west-1.amazonaws.com
x-amz-date: 20260102T030405Z
x-amz-security-token: fixture-token==
x-amz-content-sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
authorization: AWS4-HMAC-SHA256 Credential=ASIAFIXTURE000000001/20260102/eu-west-1/s3/aws4_request, SignedHeaders=host;range;x-amz-checksum-mode;x-amz-content-sha256;x-amz-date;x-amz-security-token, Signature=6fdc3afdfd08f2ee7de13c598cc3e7c0f6c4e60356fa4e98a63298107f0bfa7e

)"},
    {"s3:ListObjectsV2",
     R"(GET /dotted.name/?delimiter=%2F&list-type=2&prefix=a%20b%2B%C3%A9%26%3D HTTP/1.1
host: s3.eu-west-1.amazonaws.com
x-amz-date: 20260102T030405Z
x-amz-security-token: fixture-token==
x-amz-content-sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
authorization: AWS4-HMAC-SHA256 Credential=ASIAFIXTURE000000001/20260102/eu-west-1/s3/aws4_request, SignedHeaders=host;x-amz-content-sha256;x-amz-date;x-amz-security-token, Signature=e9b870602ce2cdf712d8432844c5ed0dd4dbf2d9480bf3c0136ce9910229c06c

)"},
    {"s3:PutObject", R"(PUT /k?x-id=PutObject HTTP/1.1
x-amz-meta-my_note: two   spaces
content-type: application/octet-stream
content-encoding: aws-chunked
transfer-encoding: chunked
x-amz-decoded-content-length: 3
x-amz-content-sha256: STREAMING-UNSIGNED-PAYLOAD-TRAILER
x-amz-trailer: x-amz-checksum-crc32
host: photos.s3.eu-west-1.amazonaws.com
x-amz-date: 20260102T030405Z
x-amz-security-token: fixture-token==
authorization: AWS4-HMAC-SHA256 Credential=ASIAFIXTURE000000001/20260102/eu-west-1/s3/aws4_request, SignedHeaders=content-encoding;content-type;host;x-amz-content-sha256;x-amz-date;x-amz-decoded-content-length;x-amz-meta-my_note;x-amz-security-token;x-amz-trailer, Signature=9c613e8fdbf9e1c78cdf96762dd5de69bdd15da923a15bd71602c82b4f3ff858

)"},
    {"lambda:UntagResource", R"(DELETE /2017-03-31/tags/r?tagKeys=b&tagKeys=a-1&tagKeys=a HTTP/1.1
host: lambda.eu-west-1.amazonaws.com
x-amz-date: 20260102T030405Z
x-amz-security-token: fixture-token==
x-amz-content-sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
authorization: AWS4-HMAC-SHA256 Credential=ASIAFIXTURE000000001/20260102/eu-west-1/lambda/aws4_request, SignedHeaders=host;x-amz-content-sha256;x-amz-date;x-amz-security-token, Signature=b827eb425bb46b7cd36776f0d2b0a614f77c26ed876885af24f950aad270ab20

)"},
});

}  // namespace sandy::gateway
