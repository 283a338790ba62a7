#include "server/resources/cluster/nats_message.hpp"

#include <array>

#include "server/resources/cluster/pending_requests.hpp"
#include "tests/server/resources/fixtures.hpp"

namespace reeve::resources {
namespace {

TEST(NatsHeaders, EmptyRepeatedAndFoldedValuesAreKept) {
  NatsMessage message;
  read_nats_headers("NATS/1.0 404 No Messages\r\na:\r\nb: 1\r\nb:2 \r\nno name\r\nc: x:y\r\n\tz\r\nd: \r\n\r\n",
                    message);
  EXPECT_EQ(message.status, 404);
  EXPECT_EQ(message.headers, (decltype(message.headers){{"a", ""}, {"b", "1, 2"}, {"c", "x:y z"}, {"d", ""}}));
}

TEST(NatsReplies, APulledMessageGoesToTheOldestPullFromItsConsumer) {
  PendingRequests pending;
  const std::array from_other{NatsMessage{"$JS.API.CONSUMER.MSG.NEXT.s.other"}};
  const std::array pull{NatsMessage{"$JS.API.CONSUMER.MSG.NEXT.s.c"}};
  PendingRequests::Batch other{pending, from_other};
  PendingRequests::Batch first{pending, pull};
  PendingRequests::Batch second{pending, pull};
  const NatsMessage pulled{.subject = "its.own", .data = "m", .reply = "$JS.ACK.s.c.1.2.3.4.5", .status = 503};
  EXPECT_TRUE(pending.deliver(pulled));
  EXPECT_TRUE(pending.deliver({.subject = first.reply_subject(0), .status = 404}));
  EXPECT_FALSE(pending.deliver(pulled));
  const NatsReply reply = first.wait(1, 1h).front();
  EXPECT_TRUE(reply.is_answer());
  EXPECT_EQ(reply.message.data, "m");
  EXPECT_EQ(second.wait(1, 1h).front().message.status, 404);
  pending.cancel_all();
  EXPECT_EQ(other.wait(1, 1h).front().kind, NatsReply::Kind::silence);
}

TEST(NatsReplies, EachRequestOfABatchGetsItsOwnAndALateOneIsDropped) {
  PendingRequests pending;
  const std::array<NatsMessage, 3> requests{};
  PendingRequests::Batch batch{pending, requests};
  const NatsMessage late{batch.reply_subject(0)};
  pending.deliver({batch.reply_subject(2), "third"});
  pending.deliver({.subject = batch.reply_subject(1), .status = 503});
  const std::vector<NatsReply> replies = batch.wait(3, 1ms);
  EXPECT_EQ(replies[0].kind, NatsReply::Kind::silence);
  EXPECT_EQ(replies[1].kind, NatsReply::Kind::nobody_listens);
  EXPECT_EQ(replies[2].message.data, "third");
  EXPECT_FALSE(pending.deliver(late));
}

}  // namespace
}  // namespace reeve::resources
