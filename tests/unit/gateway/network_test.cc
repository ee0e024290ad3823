// DNS packets, address rules and byte budgets. Nothing here sends anything.

#include <arpa/inet.h>

#include <array>
#include <random>

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <gtest/gtest.h>

#include "sandyd/gateway/address.h"
#include "sandyd/gateway/budget.h"
#include "sandyd/gateway/dns.h"

namespace sandy::gateway {
namespace {

using std::string_literals::operator""s;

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
  EXPECT_EQ(query.LoopbackAnswer(),
            "\x12\x34\x85\x80\0\1\0\1\0\0\0\0\2Ab\1c\0\0\1\0\1"
            "\xC0\x0C\0\1\0\1\0\0\0\x3C\0\4\x7F\0\0\1"s);
  EXPECT_EQ(query.NoSuchNameAnswer(), "\x12\x34\x85\x83\0\1\0\0\0\0\0\0\2Ab\1c\0\0\1\0\1"s);
}

TEST(Dns, AnswersAnIpv6QuestionWithNoRecord) {
  EXPECT_EQ(DnsQuery::Parse(Question("x", 28)).value().LoopbackAnswer(),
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

bool IsPublic(const char* text) {
  std::array<uint8_t, 16> bytes = {};
  if (inet_pton(AF_INET, text, bytes.data()) == 1)
    return IsPublicAddress(std::span(bytes).first(4));
  EXPECT_EQ(inet_pton(AF_INET6, text, bytes.data()), 1) << text;
  return IsPublicAddress(bytes);
}

TEST(Address, RefusesAllThatCouldBeNearby) {
  for (const char* text : {"0.0.0.0",
                           "0.1.2.3",
                           "10.255.0.1",
                           "100.64.0.0",
                           "100.127.255.255",
                           "127.0.0.1",
                           "127.9.9.9",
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

TEST(Budget, TakesFromEveryLevelOrNoneAndGivesBack) {
  Budget all(10);
  {
    Budget run(8, &all);
    Budget other(8, &all);
    {
      Budget request(100, &run);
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
}  // namespace sandy::gateway
