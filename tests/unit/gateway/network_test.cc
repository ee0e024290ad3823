// DNS packets, address rules, sites and byte budgets. Nothing here sends anything.

#include <random>

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "gateway/budget.h"
#include "gateway/limits.h"
#include "gateway/net/address.h"
#include "gateway/net/dns.h"
#include "gateway/net/server_directory.h"
#include "lib/base/hosts.h"
#include "tests/unit/gateway/support.h"

namespace sandy::gateway::network_test {
namespace {

using std::string_literals::operator""s;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

std::string Question(absl::string_view name, char type = 1) {
  std::string packet = "\x12\x34\1\0\0\1\0\0\0\0\0\0"s;
  for (const absl::string_view label : absl::StrSplit(name, '/')) {
    packet += static_cast<char>(label.size()) + std::string(label);
  }
  return packet + "\0\0"s + type + "\0\1"s;
}

TEST(Dns, AnswersAnAddressQuestionWithLoopbackInTheCaseItWasAsked) {
  const DnsQuery query = DnsQuery::Parse(Question("Ab/c")).value();
  EXPECT_EQ(query.name(), "ab.c");
  EXPECT_EQ(query.AddressAnswer(0x7F000001),
            "\x12\x34\x85\x80\0\1\0\1\0\0\0\0\2Ab\1c\0\0\1\0\1"
            "\xC0\x0C\0\1\0\1\0\0\0\x3C\0\4\x7F\0\0\1"s);
  EXPECT_EQ(query.NoSuchNameAnswer(), "\x12\x34\x85\x83\0\1\0\0\0\0\0\0\2Ab\1c\0\0\1\0\1"s);
}

TEST(Dns, AnswersAnIpv6QuestionWithNoRecord) {
  EXPECT_EQ(DnsQuery::Parse(Question("x", 28)).value().AddressAnswer(0x7F000001),
            "\x12\x34\x85\x80\0\1\0\0\0\0\0\0\1x\0\0\x1C\0\1"s);
}

TEST(Dns, ADotInsideALabelIsNoBoundary) {
  EXPECT_EQ(DnsQuery::Parse(Question("iam.amazonaws/com")).value().name(), "iam\\.amazonaws.com");
}

TEST(Dns, DropsMalformedPackets) {
  const std::string good = Question("iam/amazonaws/com");
  for (size_t size = 0; size < good.size(); ++size) {
    EXPECT_FALSE(DnsQuery::Parse(good.substr(0, size))) << size;
  }
  // A response, another opcode, two questions, and a compressed name.
  for (const auto& [at, byte] : {std::pair(2, '\x80'), {2, '\x28'}, {5, '\2'}, {12, '\xC0'}}) {
    std::string packet = good;
    packet[at] = byte;
    EXPECT_FALSE(DnsQuery::Parse(packet)) << at;
  }
  const std::string label(63, 'a');
  EXPECT_TRUE(DnsQuery::Parse(Question(label + "/" + label + "/" + label)));
  EXPECT_FALSE(DnsQuery::Parse(Question(label + "/" + label + "/" + label + "/" + label)));
}

TEST(Dns, ARefusalOfADamagedPacketNeverOutgrowsIt) {
  std::mt19937 random(1);
  int parsed = 0;
  for (int round = 0; round < 20000; ++round) {
    std::string packet = Question("ec2/us-west-2/amazonaws/com");
    for (int i = 0; i < 3; ++i) packet[random() % packet.size()] = static_cast<char>(random());
    const std::optional<DnsQuery> query = DnsQuery::Parse(packet);
    if (!query) continue;
    ++parsed;
    ASSERT_TRUE(absl::StartsWith(packet.substr(12), query->NoSuchNameAnswer().substr(12)));
  }
  EXPECT_GT(parsed, 1000);
}

Address At(const char* text) { return ParseAddress(text).value(); }
bool IsPublic(const char* text) { return IsPublicAddress(At(text)); }

TEST(Address, RefusesAllThatCouldBeNearby) {
  for (const char* text : {"0.0.0.0",
                           "0.1.2.3",
                           "10.255.0.1",
                           "100.64.0.0",
                           "100.127.255.255",
                           "127.0.0.1",
                           "127.9.9.9",
                           "168.63.129.16",
                           "169.254.169.254",
                           "172.16.0.0",
                           "172.31.255.255",
                           "192.0.0.192",
                           "192.168.1.1",
                           "198.19.0.1",
                           "224.0.0.1",
                           "255.255.255.255",
                           "::",
                           "::1",
                           "fe80::1",
                           "fd00:ec2::254",
                           "ff02::1",
                           "::ffff:52.94.0.1",
                           "::ffff:127.0.0.1",
                           "64:ff9b::7f00:1",
                           "2002:7f00:1::",
                           "2001::1"}) {
    EXPECT_FALSE(IsPublic(text)) << text;
  }
  EXPECT_FALSE(IsPublicAddress({}));
}

TEST(Address, AllowsTheNeighboursOfThoseBlocks) {
  for (const char* text :
       {"1.0.0.0", "11.0.0.0", "52.94.0.1", "100.63.255.255", "100.128.0.0", "169.255.0.0",
        "172.15.255.255", "172.32.0.0", "223.255.255.255", "2600:1f14::1", "2001:200::1"}) {
    EXPECT_TRUE(IsPublic(text)) << text;
  }
}

TEST(Address, OnlyAGrantOpensPrivateAndOwnAddresses) {
  const std::vector<Address> own = {At("52.94.0.7"), At("10.1.0.5")};
  Upstream upstream;
  const auto may = [&](const char* text) { return MayDial(upstream, At(text), own); };
  EXPECT_TRUE(may("52.94.0.1"));
  for (const char* text : {"52.94.0.7", "10.1.0.9", "fd00::1"}) EXPECT_FALSE(may(text)) << text;

  for (const char* range : {"nonsense", "10.1.0.0/16", "fd00::/8"})
    upstream.add_private_cidrs(range);
  for (const char* text : {"10.1.0.9", "10.1.0.5", "fd00::1"}) EXPECT_TRUE(may(text)) << text;
  for (const char* text : {"52.94.0.7", "10.2.0.1", "127.0.0.1", "::ffff:10.1.0.9"}) {
    EXPECT_FALSE(may(text)) << text;
  }

  upstream.set_any_address(true);
  EXPECT_TRUE(may("127.0.0.1"));
}

TEST(Address, TheProxyTakesAllButDirectLoopbackAndExemptHosts) {
  Configure network;
  const auto proxied = [&](const char* host, bool direct = false) {
    Upstream upstream;
    upstream.set_host(host);
    upstream.set_direct(direct);
    return GoesThroughProxy(network, upstream);
  };
  EXPECT_FALSE(proxied("a.test"));
  network.mutable_proxy()->set_host("proxy.test");
  network.add_no_proxy("*.corp.test");
  for (const char* host : {"a.test", "xcorp.test", "10.0.0.1"}) EXPECT_TRUE(proxied(host)) << host;
  for (const char* host : {"a.corp.test", "localhost", "127.0.0.2", "::1"}) {
    EXPECT_FALSE(proxied(host)) << host;
  }
  EXPECT_FALSE(proxied("a.test", /*direct=*/true));
}

TEST(Address, ARangeInNoProxyMatchesOnlyAddresses) {
  EXPECT_TRUE(MatchesNoProxy("10.0.0.0/8", "10.255.0.1"));
  EXPECT_TRUE(MatchesNoProxy("fd00::/8", "fd12::1"));
  for (const char* host : {"11.0.0.1", "10.0.0.1.test", "::ffff:10.0.0.1", "a.test"}) {
    EXPECT_FALSE(MatchesNoProxy("10.0.0.0/8", host)) << host;
  }
}

TEST(Address, ARefusalGivesTheLineThatAllowsIt) {
  const auto refusal = [](bool aws, const std::vector<Address>& addresses) {
    Upstream upstream;
    upstream.set_aws_endpoint(aws);
    return WhyNotDialled(upstream, addresses);
  };
  EXPECT_THAT(
      refusal(true, {At("10.20.1.5"), At("10.20.2.5"), At("fd12:1:2:345::9")}),
      EndsWith(R"(aws block: private_cidrs: "10.20.0.0/16" private_cidrs: "fd12:1:2:300::/56")"));
  EXPECT_THAT(refusal(false, {At("10.20.1.5")}),
              EndsWith(R"(this host: private_cidrs: "10.20.1.5/32")"));
  EXPECT_THAT(refusal(true, {At("127.0.0.1")}), EndsWith(R"(private_cidrs: "127.0.0.1/32")"));
  for (const char* text : {"169.254.169.254", "fd00:ec2::254", "100.100.100.200", "168.63.129.16",
                           "0.0.0.0", "::ffff:10.0.0.1"}) {
    EXPECT_THAT(refusal(true, {At(text)}), Not(HasSubstr("private_cidrs:"))) << text;
  }
}

constexpr uint32_t kLoopback = 0x7F000001;
constexpr uint32_t kBuiltIn = 0x7F800000;

ServerDirectory SitesWith(std::initializer_list<std::tuple<const char*, uint32_t, bool>> rules,
                          bool aws = true) {
  OpenRun open;
  open.set_aws_granted(aws);
  for (const auto& [pattern, port, opaque] : rules) {
    Host& host = *open.add_hosts();
    host.set_pattern(pattern);
    host.set_port(port);
    host.set_opaque(opaque);
  }
  return {SmallCatalog(), open};
}

TEST(ServerDirectory, TheNameTheAddressAndThePortMustAgree) {
  ServerDirectory server_directory =
      SitesWith({{"db.a.test", 443, true}, {"*.a.test", 443, false}});
  const uint32_t web = server_directory.Resolve("web.a.test").value();
  const uint32_t db = server_directory.Resolve("db.a.test").value();
  EXPECT_EQ(server_directory.Resolve("web.a.test").value(), web);
  EXPECT_FALSE(server_directory.Resolve("a.test").ok());

  EXPECT_EQ(server_directory.Admit({web, 443}, "", true).value().server.host, "web.a.test");
  EXPECT_TRUE(server_directory.Admit({web, 443}, "web.a.test", false).ok());
  EXPECT_FALSE(server_directory.Admit({web, 443}, "other.a.test", true).ok());
  EXPECT_FALSE(server_directory.Admit({web, 80}, "web.a.test", false).ok());
  EXPECT_FALSE(server_directory.Admit({kLoopback, 443}, "web.a.test", true).ok());
  EXPECT_TRUE(server_directory.IsOpaque({db, 443}));
  EXPECT_FALSE(server_directory.IsOpaque({web, 443}));
}

TEST(ServerDirectory, AWrongPortIsToldEveryGrantedOne) {
  ServerDirectory server_directory =
      SitesWith({{"db.a.test", 5432, true}, {"*.a.test", 443, false}, {"127.0.0.1", 81, false}});
  const uint32_t db = server_directory.Resolve("db.a.test").value();
  EXPECT_THAT(server_directory.FindWrongPort({db, 1}).value().reason,
              HasSubstr("ports 443, 5432, not on port 1;"));
  for (const DialledAddress right :
       {DialledAddress{db, 443}, {db, 5432}, {kLoopback, 81}, {kLoopback, 443}, {kBuiltIn, 443}}) {
    EXPECT_FALSE(server_directory.FindWrongPort(right).has_value()) << right.port;
  }
}

TEST(ServerDirectory, NoEgressRuleCoversAwsOrTheCluster) {
  for (const bool aws : {true, false}) {
    ServerDirectory server_directory = SitesWith({{"*.amazonaws.com", 443, true},
                                                  {"*.amazonaws.com", 80, false},
                                                  {"*.internal", 443, true},
                                                  {"127.128.0.0", 443, true},
                                                  {"localhost", 443, true}},
                                                 aws);
    EXPECT_EQ(server_directory.Resolve("iam.amazonaws.com").value_or(0), aws ? kBuiltIn : 0);
    EXPECT_EQ(server_directory.Admit({kBuiltIn, 443}, "iam.amazonaws.com", true).ok(), aws);
    EXPECT_FALSE(server_directory.Admit({kBuiltIn, 8443}, "iam.amazonaws.com", true).ok());
    EXPECT_FALSE(server_directory.IsOpaque({kBuiltIn, 443}));
    EXPECT_EQ(server_directory.Admit({kLoopback, 443}, "iam.amazonaws.com", true).ok(), aws);
    EXPECT_FALSE(server_directory.Admit({kLoopback, 80}, "iam.amazonaws.com", false).ok());
    EXPECT_FALSE(server_directory.IsOpaque({kLoopback, 443}));
    const std::string cluster(kKubernetesHost);
    EXPECT_EQ(
        server_directory.Admit({server_directory.Resolve(cluster).value(), 443}, cluster, true)
            .value()
            .kind,
        AdmittedServer::Kind::kKubernetes);
    EXPECT_TRUE(server_directory.IsOpaque(
        {server_directory.Resolve("app.elb.amazonaws.com").value(), 443}));
  }
}

TEST(ServerDirectory, SpeltAddressesAreTheirOwnAndNamesAreCounted) {
  ServerDirectory server_directory =
      SitesWith({{"127.128.0.1", 80, false}, {"localhost", 81, false}, {"*.test", 80, false}});
  EXPECT_EQ(server_directory.Admit({0x7F800001, 80}, "", true).value().server.host, "127.128.0.1");
  EXPECT_EQ(server_directory.Admit({kLoopback, 81}, "", true).value().server.host, "localhost");
  EXPECT_FALSE(server_directory.Admit({kLoopback, 81}, "127.0.0.1", false).ok());
  for (size_t i = 0; i < kMaxNamesPerRun; ++i) {
    ASSERT_EQ(server_directory.Resolve(std::to_string(i) + ".test").value(), 0x7F800002 + i);
  }
  EXPECT_FALSE(server_directory.Resolve("more.test").ok());
  EXPECT_TRUE(server_directory.Resolve("0.test").ok());
}

TEST(MemoryBudget, TakesFromEveryLevelOrNoneAndGivesBack) {
  MemoryBudget all(10);
  {
    MemoryBudget run(8, &all);
    MemoryBudget other(8, &all);
    {
      MemoryBudget request(100, &run);
      EXPECT_TRUE(request.Take(6));
      EXPECT_FALSE(request.Take(3));
      EXPECT_FALSE(other.Take(5));
      EXPECT_TRUE(other.Take(4));
      EXPECT_EQ(all.left(), 0);
    }
    EXPECT_EQ(run.left(), 8);
    EXPECT_EQ(all.left(), 6);
  }
  EXPECT_EQ(all.left(), 10);
}

}  // namespace
}  // namespace sandy::gateway::network_test
