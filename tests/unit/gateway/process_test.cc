// Runs the gateway's program with real traffic. The test plays sandyd, the script and the upstream.
//
// A sanitizer's runtime cannot work in the gateway's jail, so here the gateway is an ordinary child
// process. Every test fails unless it exits cleanly and prints nothing, which is how a sanitizer's
// report is noticed.

#include "lib/base/process.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <filesystem>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "gateway/aws/sigv4.h"
#include "gateway/http/http1.h"
#include "gateway/limits.h"
#include "lib/base/channel.h"
#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/time.h"
#include "sandy/internal/gateway.pb.h"
#include "tests/support/scratch.h"
#include "tests/unit/gateway/loopback.h"

namespace sandy::gateway::process_test {
namespace {

namespace fs = std::filesystem;
using loopback::ClientReply;
using loopback::ClientRequest;
using loopback::ServerConnection;
using std::string_literals::operator""s;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kRunId = "run-1";
constexpr const char* kHost = "api.test";
constexpr const char* kEc2Host = "ec2.us-east-1.amazonaws.com";
constexpr uint16_t kDnsPort = 53;
constexpr const char* kCatalog = R"(sandy-catalog 1
api ec2 ec2 ec2 AmazonEC2 escaped
host ec2.{region}.amazonaws.com {region}
operations DescribeInstances
end
)";
constexpr const char* kChunkedHead =
    "HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\ntransfer-encoding: chunked\r\n\r\n";

absl::Time Deadline() { return After(absl::Seconds(loopback::kPatienceSeconds)); }

std::string ReplyOf(const std::string& type, const std::string& body) {
  return FormatResponse({200, {{"content-type", type}}, body}, "GET", /*close=*/false);
}

std::string LogLines(size_t least_bytes) {
  std::string text;
  for (int line = 0; text.size() < least_bytes; ++line) {
    absl::StrAppend(&text, "line ", line, " of a long and ordinary log\n");
  }
  return text;
}

Upstream LoopbackUpstream(bool tls) {
  Upstream upstream;
  upstream.set_tls(tls);
  upstream.set_host("localhost");
  upstream.set_port(loopback::UpstreamServer::kPort);
  upstream.set_any_address(true);
  return upstream;
}

// The gateway refuses to run as root, and the checkout may be closed to other users.
Process StartAsNobody(const Scratch& folder, const std::string& trusted_pem, int log, int channel) {
  const std::string program = folder / "sandy-gateway";
  const std::string catalog = folder.Write("catalog", kCatalog);
  const std::string bundle = folder.Write("ca.pem", trusted_pem);
  fs::copy_file(SANDY_GATEWAY, program);
  for (const std::string& path : {program, catalog, bundle}) {
    fs::permissions(path, static_cast<fs::perms>(0755));
  }
  return Process::Spawn(
             {"/usr/bin/setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", program,
              "--catalog", catalog, "--ca-bundle", bundle},
             {"ASAN_OPTIONS=detect_stack_use_after_return=1", "UBSAN_OPTIONS=print_stacktrace=1"},
             {Open("/dev/null", O_RDONLY).value().get(), log, log, channel})
      .value();
}

class GatewayProcess : public testing::Test {
 protected:
  void SetUp() override {
    FdPair link = MakeSocketPair().value();
    const UniqueFd log = Open(folder_ / "log", O_WRONLY | O_CREAT, 0600).value();
    gateway_.emplace(StartAsNobody(folder_, upstream_.ca_pem(), log.get(), link.second.get()));
    link.second.Reset();
    channel_.emplace(std::move(link.first), kMiB);
    ToGateway message;
    message.mutable_configure()->set_mask_tag_key(RandomBytes(32));
    Send(message);
    ca_pem_ = Receive(FromGateway::kReady).ready().ca_pem();
    OpenTheRun();
  }

  // RunClosed also shows that the gateway has freed all of the run's connections, as each of them
  // keeps the run alive.
  void TearDown() override {
    if (!gateway_) return;
    if (run_is_open_ && !HasFailure()) {
      CloseTheRun();
      EXPECT_NO_THROW(Receive(FromGateway::kRunClosed));
    }
    channel_->Shutdown();
    if (!WaitFor(gateway_->pidfd(), POLLIN, Deadline()).ok()) gateway_->Kill();
    EXPECT_EQ(gateway_->Wait().value(), 0);
    const std::string printed = ReadFile(folder_ / "log", 16 * kMiB).value();
    EXPECT_TRUE(printed.empty()) << printed;
  }

  void Send(const ToGateway& message, const std::vector<int>& fds = {}) {
    EXPECT_EQ(channel_->Send(message, Deadline(), fds), absl::OkStatus());
  }

  // Ends the test unless the next message is of this kind.
  FromGateway Receive(FromGateway::MessageCase kind) {
    FromGateway message;
    absl::Status status = channel_->Receive(message, Deadline());
    if (status.ok() && message.message_case() != kind) {
      status =
          absl::InternalError(absl::StrCat("message ", message.message_case(), ", not ", kind));
    }
    return (status.ok() ? absl::StatusOr<FromGateway>(message) : status).value();
  }
  Intent NextIntent() { return Receive(FromGateway::kIntent).intent(); }
  Completion NextCompletion() { return Receive(FromGateway::kCompletion).completion(); }

  void OpenTheRun() {
    ToGateway message;
    OpenRun& open = *message.mutable_open_run();
    open.set_run_id(kRunId);
    open.set_region("us-east-1");
    open.set_aws_granted(true);
    *open.mutable_endpoint_override() = LoopbackUpstream(/*tls=*/true);
    AwsIdentity& identity = *open.add_identities();
    identity.mutable_credentials()->set_access_key_id(real_keys_.access_key_id);
    identity.mutable_credentials()->set_secret_access_key(real_keys_.secret_access_key);
    identity.mutable_placeholder()->set_access_key_id("PLACEHOLDER");
    identity.mutable_placeholder()->set_secret_access_key("placeholder");

    std::vector<UniqueFd> listeners;
    open.add_listeners(OpenRun::DNS);
    listeners.push_back(loopback::Bind(SOCK_DGRAM, kDnsPort));
    for (const uint16_t port : {80, 443}) {
      open.add_listeners(OpenRun::TCP);
      listeners.push_back(loopback::Bind(SOCK_STREAM, port));
      Host& host = *open.add_hosts();
      host.set_pattern(kHost);
      host.set_port(port);
    }
    Send(message, RawFds(listeners));
    run_is_open_ = true;
  }

  void CloseTheRun() {
    ToGateway message;
    message.mutable_close_run()->set_run_id(kRunId);
    Send(message);
    run_is_open_ = false;
  }

  // Asks the gateway's DNS for an address. Empty if the name has none.
  static std::string Resolve(absl::string_view name) {
    std::string question = "\0\1\1\0\0\1\0\0\0\0\0\0"s;
    for (const absl::string_view label : absl::StrSplit(name, '.')) {
      question += static_cast<char>(label.size()) + std::string(label);
    }
    question += "\0\0\1\0\1"s;
    const UniqueFd dns = loopback::Connect(SOCK_DGRAM, kDnsPort);
    EXPECT_TRUE(WriteAll(dns.get(), question).ok());
    std::array<uint8_t, 512> answer = {};
    const ssize_t size = read(dns.get(), answer.data(), answer.size());
    if (std::cmp_less_equal(size, question.size())) return "";
    return absl::StrJoin(answer.begin() + size - 4, answer.begin() + size, ".");
  }

  std::future<ClientReply> Fetch(ClientRequest request, absl::string_view host = kHost) {
    request.address = Resolve(host);
    request.ca_pem = ca_pem_;
    if (request.address.empty()) throw std::runtime_error("the host does not resolve");
    return loopback::Fetch(std::move(request));
  }

  void Answer(const Intent& intent, Verdict verdict) {
    verdict.set_id(intent.id());
    ToGateway message;
    *message.mutable_verdict() = std::move(verdict);
    Send(message);
  }

  // Allows the request, and gives the connection on which it reaches the upstream.
  ServerConnection Allow(const Intent& intent, bool tls, Verdict verdict = {}) {
    EXPECT_EQ(intent.refusal(), "");
    verdict.set_allowed(true);
    *verdict.mutable_upstream() = LoopbackUpstream(tls);
    Answer(intent, std::move(verdict));
    return upstream_.Accept(tls);
  }

  const loopback::PrivateNetwork network_;
  loopback::UpstreamServer upstream_;
  const Keys real_keys_ = {"REAL" + RandomHex(8), RandomHex(20)};

 private:
  Scratch folder_;
  std::optional<Process> gateway_;
  std::optional<Channel> channel_;
  std::string ca_pem_;
  bool run_is_open_ = false;
};

TEST_F(GatewayProcess, ResolvesOnlyTheRunsHosts) {
  EXPECT_THAT(Resolve(kHost), testing::StartsWith("127."));
  EXPECT_EQ(Resolve("other.test"), "");
  const Intent intent = NextIntent();
  EXPECT_EQ(intent.kind(), Intent::LOOKUP);
  EXPECT_EQ(intent.host(), "other.test");
}

TEST_F(GatewayProcess, NamesAnAwsCallAndSignsItWithTheRealKeys) {
  auto reply = Fetch({.url = absl::StrCat("https://", kEc2Host, "/"),
                      .body = "Action=DescribeInstances&Version=2016-11-15",
                      .aws_keys = "PLACEHOLDER:placeholder"},
                     kEc2Host);
  const Intent intent = NextIntent();
  EXPECT_EQ(intent.aws().operation(), "DescribeInstances");
  ServerConnection server = Allow(intent, /*tls=*/true);
  const auto [head, body] = server.ReadRequest().value();
  Request sent = ToRequest(head, {kEc2Host}).value();
  sent.body = body;
  EXPECT_EQ(VerifySignature(sent, ParseAuthorization(sent).value(), false, real_keys_),
            absl::OkStatus());
  ASSERT_TRUE(server.Write(ReplyOf("text/xml", "<reservationSet/>")));
  EXPECT_EQ(reply.get().body, "<reservationSet/>");
  EXPECT_EQ(NextCompletion().status(), 200U);
}

TEST_F(GatewayProcess, RefusesWhatIsNotHttpAndGoesOnServing) {
  const UniqueFd client = loopback::Connect(SOCK_STREAM, 443);
  ASSERT_TRUE(WriteAll(client.get(), "this is not HTTP\r\n\r\n").ok());
  shutdown(client.get(), SHUT_WR);
  EXPECT_THAT(ReadAll(client.get(), kMiB).value(), testing::StartsWith("HTTP/1.1 403"));
  EXPECT_EQ(NextIntent().kind(), Intent::CONNECTION);
  EXPECT_THAT(Resolve(kHost), Not(IsEmpty()));
}

struct Transport {
  const char* name;
  bool tls;  // On both sides of the gateway.
  bool http2;
};

class GatewayTraffic : public GatewayProcess, public testing::WithParamInterface<Transport> {
 protected:
  std::future<ClientReply> Begin(ClientRequest request = {}) {
    request.url = absl::StrCat(GetParam().tls ? "https://" : "http://", kHost, "/items?page=2");
    request.http2 = GetParam().http2;
    return Fetch(std::move(request));
  }

  // Allows the next request, and reads it as the upstream.
  ServerConnection AllowAndRead() {
    ServerConnection server = Allow(NextIntent(), GetParam().tls);
    EXPECT_EQ(server.ReadRequest().status(), absl::OkStatus());
    return server;
  }
};

INSTANTIATE_TEST_SUITE_P(Over, GatewayTraffic,
                         testing::Values(Transport{"Plain", false, false},
                                         Transport{"Tls", true, false},
                                         Transport{"Http2", true, true}),
                         [](const auto& test) { return test.param.name; });

TEST_P(GatewayTraffic, ForwardsAnAllowedRequestAndItsReply) {
  const std::string upload = LogLines(2 * kMaxShortBodyBytes);
  auto pending = Begin({.headers = {"content-type: text/plain"}, .body = upload});
  const Intent intent = NextIntent();
  EXPECT_EQ(absl::StrCat(intent.method(), " ", intent.host(), intent.path()),
            "POST api.test/items");
  EXPECT_EQ(intent.egress().tls(), GetParam().tls);
  ServerConnection server = Allow(intent, GetParam().tls);
  const auto [head, body] = server.ReadRequest().value();
  EXPECT_EQ(head.target, "/items?page=2");
  EXPECT_TRUE(body == upload);
  ASSERT_TRUE(server.Write(ReplyOf("text/plain", "stored")));

  const ClientReply reply = pending.get();
  EXPECT_EQ(reply.error, "");
  EXPECT_EQ(reply.body, "stored");
  EXPECT_EQ(reply.http2, GetParam().http2);
  const Completion completion = NextCompletion();
  EXPECT_EQ(completion.id(), intent.id());
  EXPECT_EQ(completion.request_bytes(), upload.size());
  EXPECT_EQ(completion.error(), "");
}

TEST_P(GatewayTraffic, ARefusedRequestGetsTheReasonAndNeverReachesTheUpstream) {
  auto pending = Begin();
  Verdict verdict;
  verdict.set_reason("no rule allows it");
  *verdict.mutable_upstream() = LoopbackUpstream(GetParam().tls);
  Answer(NextIntent(), verdict);
  const ClientReply reply = pending.get();
  EXPECT_EQ(reply.status, 403);
  EXPECT_THAT(reply.body, HasSubstr("no rule allows it"));
  EXPECT_FALSE(upstream_.HasWaitingConnection());
}

TEST_P(GatewayTraffic, MasksASecretInAReply) {
  const std::string secret = "Zq7" + RandomHex(12);
  auto pending = Begin();
  ServerConnection server = AllowAndRead();
  ASSERT_TRUE(server.Write(
      ReplyOf("application/json", absl::StrCat(R"({"user":"ann","password":")", secret, "\"}"))));
  EXPECT_EQ(pending.get().body, R"({"user":"ann","password":"[masked]"})");
  EXPECT_EQ(NextCompletion().masked(), 1U);
}

TEST_P(GatewayTraffic, AddsACredentialAndWithholdsAReplyThatShowsIt) {
  const std::string secret = RandomHex(16);
  Verdict verdict;
  AddedHeader& header = *verdict.add_headers();
  header.set_name("x-key");
  header.set_value(secret);
  header.add_secrets(secret);
  for (const bool shows : {false, true}) {
    auto pending = Begin();
    ServerConnection server = Allow(NextIntent(), GetParam().tls, verdict);
    EXPECT_EQ(server.ReadRequest().value().head.headers.Get("x-key"), secret);
    ASSERT_TRUE(server.Write(ReplyOf("text/plain", "you sent " + (shows ? secret : "a key"))));
    const ClientReply reply = pending.get();
    EXPECT_EQ(reply.status, shows ? 502 : 200);
    EXPECT_THAT(reply.body, Not(HasSubstr(secret)));
    EXPECT_EQ(NextCompletion().error().empty(), !shows);
  }
}

TEST_P(GatewayTraffic, StreamsAndMasksAReplyThatIsTooLargeToHold) {
  const std::string lines = LogLines(kMaxHeldReplyBytes);
  const std::string secret = "Zq7" + RandomHex(12);
  auto pending = Begin();
  ServerConnection server = AllowAndRead();
  ASSERT_TRUE(server.Write(kChunkedHead));
  // The secret spans two chunks.
  ASSERT_TRUE(server.Write(FormatChunk(lines + "password=" + secret.substr(0, 9), false)));
  ASSERT_TRUE(server.Write(FormatChunk(secret.substr(9) + "\n" + lines, /*last=*/true)));

  const ClientReply reply = pending.get();
  ASSERT_EQ(reply.error, "");
  EXPECT_TRUE(reply.body == lines + "password=[masked]\n" + lines);
  EXPECT_EQ(NextCompletion().masked(), 1U);
}

TEST_P(GatewayTraffic, AClientThatHangsUpInMidReplyEndsTheUpstreamConnection) {
  auto pending = Begin({.hangs_up = true});
  ServerConnection server = AllowAndRead();
  ASSERT_TRUE(server.Write(kChunkedHead + FormatChunk(LogLines(8 * kKiB), /*last=*/false)));
  EXPECT_THAT(pending.get().body, Not(IsEmpty()));
  EXPECT_THAT(NextCompletion().error(), Not(IsEmpty()));
  EXPECT_TRUE(server.IsClosedByPeer());
}

TEST_P(GatewayTraffic, AReplyThatBreaksOffDoesNotLookWhole) {
  auto pending = Begin();
  ASSERT_TRUE(AllowAndRead().Write(kChunkedHead + FormatChunk("a start\n", /*last=*/false)));
  EXPECT_THAT(pending.get().error, Not(IsEmpty()));
  EXPECT_THAT(NextCompletion().error(), Not(IsEmpty()));
}

TEST_P(GatewayTraffic, ClosingARunEndsARequestThatAwaitsItsReply) {
  auto pending = Begin();
  ServerConnection server = AllowAndRead();
  CloseTheRun();
  EXPECT_THAT(NextCompletion().error(), Not(IsEmpty()));
  EXPECT_EQ(Receive(FromGateway::kRunClosed).run_closed().run_id(), kRunId);
  EXPECT_THAT(pending.get().error, Not(IsEmpty()));
  EXPECT_TRUE(server.IsClosedByPeer());
}

TEST_P(GatewayTraffic, ARequestThatIsAllowedAfterItsRunClosedIsNotSent) {
  auto pending = Begin();
  const Intent intent = NextIntent();
  CloseTheRun();
  EXPECT_THAT(pending.get().error, Not(IsEmpty()));
  Verdict verdict;
  verdict.set_allowed(true);
  *verdict.mutable_upstream() = LoopbackUpstream(GetParam().tls);
  Answer(intent, verdict);
  EXPECT_THAT(NextCompletion().error(), Not(IsEmpty()));
  EXPECT_EQ(Receive(FromGateway::kRunClosed).run_closed().run_id(), kRunId);
  EXPECT_FALSE(upstream_.HasWaitingConnection());
}

}  // namespace
}  // namespace sandy::gateway::process_test
