// Pins the bytes that members of release 0.1.0 send and expect. They must never change.
#include "server/resources/cluster/protocol.hpp"

#include <memory>
#include <stdexcept>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace reeve::resources::protocol {
namespace {

using ::testing::ElementsAre;

/// A number below 256, as it travels.
std::string n(unsigned char value) { return static_cast<char>(value) + std::string(7, '\0'); }

TEST(ClusterProtocol, Envelope) {
  EXPECT_EQ(encode(Envelope{ClusterService::members, "", ""}), n(0) + n(0) + n(0));
  EXPECT_EQ(encode(Envelope{ClusterService::messaging, "", ""}), n(1) + n(0) + n(0));
  const std::string bytes = n(2) + n(2) + "p1" + n(3) + "abc";
  EXPECT_EQ(encode(Envelope{ClusterService::work, "p1", "abc"}), bytes);
  EXPECT_EQ(encode(decode_envelope(bytes)), bytes);
}

TEST(ClusterProtocol, Heartbeat) {
  const std::string bytes = n(1) + "a" + n(19) + n(1) + "x" + n(2) + "yz";
  EXPECT_EQ(encode(Heartbeat{"a", {"x", "yz"}}), bytes);
  EXPECT_EQ(encode(decode_heartbeat(bytes)), bytes);
}

TEST(ClusterProtocol, Announcement) {
  const std::string for_one = n(1) + "s" + n(1) + n(0) + n(3) + std::string{"\x00\xca\x9a\x3b\0\0\0\0", 8};
  const std::string for_all = n(1) + "s" + n(0) + n(0) + n(3) + n(0);
  EXPECT_EQ(encode(Announcement{"s", "", 3, std::chrono::seconds{1}}), for_one);
  EXPECT_EQ(encode(Announcement{"s", std::nullopt, 3, {}}), for_all);
  for (const std::string& bytes : {for_one, for_all}) EXPECT_EQ(encode(decode_announcement(bytes)), bytes);
}

TEST(ClusterProtocol, WorkMessage) {
  using enum WorkMessage::Kind;
  unsigned char number = 0;
  for (const auto kind : {order, start, outcome, release, forget}) {
    const std::string bytes = n(number++) + n(9) + n(1) + "b";
    EXPECT_EQ(encode(WorkMessage{kind, 9, "b"}), bytes);
    EXPECT_EQ(encode(decode_work_message(bytes)), bytes);
  }
}

TEST(ClusterProtocol, Order) {
  WorkOrder work{"a", "m", "w", "k", "x"};
  const std::string fields = n(1) + "a" + n(1) + "m" + n(1) + "w" + n(1) + "k" + n(1) + "x";
  EXPECT_EQ(encode(work, false), n(0) + fields + n(0) + n(0) + n(0));
  EXPECT_EQ(decode_order(encode(work, false)).work.context.caller, nullptr);

  work.context.caller = std::make_shared<const Caller>(Caller{"ann", {"g"}});
  const std::string bytes = n(1) + fields + n(1) + n(3) + "ann" + n(9) + n(1) + "g";
  EXPECT_EQ(encode(work, true), bytes);
  const Order decoded = decode_order(bytes);
  EXPECT_EQ(encode(decoded.work, decoded.only_if_idle), bytes);

  // What later releases add follows those bytes.
  work.context.caller = std::make_shared<const Caller>(Caller{"ann", {"g"}, "acme"});
  EXPECT_EQ(encode(work, true), bytes + n(4) + "acme" + n(0));
  EXPECT_EQ(decode_order(encode(work, true)).work.context.caller->tenant, "acme");
}

TEST(ClusterProtocol, RepliesAndOutcomes) {
  unsigned char number = 0;
  for (const auto result :
       {WorkAdmission::Result::refused, WorkAdmission::Result::busy, WorkAdmission::Result::accepted}) {
    const std::string bytes = n(number++) + n(7) + n(2) + "no";
    EXPECT_EQ(encode(WorkAdmission{result, 7, "no"}), bytes);
    EXPECT_EQ(encode(decode_admission(bytes)), bytes);
  }
  number = 0;
  for (const auto end : {WorkOutcome::End::done, WorkOutcome::End::failed, WorkOutcome::End::rejected}) {
    const std::string bytes = n(number++) + n(2) + "ok";
    EXPECT_EQ(encode(WorkOutcome{end, "ok"}), bytes);
    EXPECT_EQ(encode(decode_outcome(bytes)), bytes);
  }
  EXPECT_EQ(encode_permission(true), n(1));
  EXPECT_TRUE(decode_permission(n(1)));
  EXPECT_FALSE(decode_permission(n(0)));
}

TEST(ClusterProtocol, FieldsMayBeAddedAtTheEnd) {
  EXPECT_THAT(decode_heartbeat(n(1) + "a" + n(9) + n(1) + "x" + n(42)).offers, ElementsAre("x"));
  EXPECT_EQ(decode_heartbeat(n(1) + "a").server, "a");
}

TEST(ClusterProtocol, DamagedMessagesAreRefused) {
  EXPECT_THROW(decode_heartbeat(n(2) + "a"), std::runtime_error);
  EXPECT_THROW(decode_permission("\x01"), std::runtime_error);
  EXPECT_THROW(decode_envelope(n(200)), std::runtime_error);
}

}  // namespace
}  // namespace reeve::resources::protocol
