#include "server/support/trace_context.hpp"

#include <stdexcept>
#include <string>

#include <gtest/gtest.h>

#include "server/tracing/carried_context.hpp"

namespace reeve::tracing {
namespace {

const std::string ids = "-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-";

TEST(Traceparent, IsReadAndWrittenAsTheW3cSays) {
  EXPECT_EQ(traceparent_of(*parse_trace_headers("00" + ids + "01")), "00" + ids + "01");
  EXPECT_EQ(traceparent_of(*parse_trace_headers("00" + ids + "fe")), "00" + ids + "00");
  EXPECT_EQ(traceparent_of(*parse_trace_headers("cc" + ids + "01-later")), "00" + ids + "01");
  for (const std::string& bad :
       {"ff" + ids + "01", "00" + ids + "01-", "cc" + ids + "01x", "00" + ids + "1", "00" + ids + "0A",
        "0g" + ids + "01", "00-" + std::string(32, '0') + "-00f067aa0ba902b7-01",
        "00" + ids.substr(0, 34) + std::string(16, '0') + "-01"}) {
    EXPECT_FALSE(parse_trace_headers(bad)) << bad;
  }
}

TEST(Tracestate, IsDroppedIfItIsLongOrCouldBreakAHeader) {
  EXPECT_EQ(*parse_trace_headers("00" + ids + "01", "a=1")->state, "a=1");
  EXPECT_EQ(parse_trace_headers("00" + ids + "01", "a=1\r\nb: 2")->state, nullptr);
  EXPECT_EQ(parse_trace_headers("00" + ids + "01", std::string(513, 'a'))->state, nullptr);
}

TEST(CarriedContext, KeepsTheTraceAndAnyValueOfALogField) {
  const CallContext sent{.trace = *parse_trace_headers("00" + ids + "01", "a=1,b=2"),
                         .log_fields = with_log_field(nullptr, "order", "a&b=c +%\n\xc3\xa9")};
  const CarriedContext got = decode_context(encode_context(sent, from_stored(42)));
  EXPECT_EQ(traceparent_of(*got.trace), traceparent_of(sent.trace));
  EXPECT_EQ(*got.trace->state, "a=1,b=2");
  EXPECT_EQ(*got.log_fields, *sent.log_fields);
  EXPECT_EQ(got.sent, from_stored(42));
  EXPECT_EQ(encode_context({}, from_stored(42)), "");
}

TEST(LogFields, AreLimitedInNumberAndLength) {
  LogFields fields;
  for (std::size_t count = 0; count < most_log_fields; ++count)
    fields = with_log_field(fields, std::to_string(count), "x");
  EXPECT_THROW(with_log_field(fields, "more", "x"), std::invalid_argument);
  EXPECT_EQ(with_log_field(fields, "0", "")->size(), most_log_fields - 1);
  EXPECT_EQ(with_log_field(fields, "0", std::string(255, 'a') + "\xc3\xa9")->front().value, std::string(255, 'a'));
}

TEST(LogFields, ReachTheTaskThatSetThemAndNoFurther) {
  const CallScope waiting_task{{}, "shop", "pages"};
  {
    const CallScope nested_task{CallContext::current(), "shop", "jobs"};
    {
      const CallScope part{CallContext::current()};
      CallScope::set_log_fields(with_log_field(nullptr, "order", "17"));
    }
    EXPECT_NE(CallContext::current().log_fields, nullptr);
  }
  EXPECT_EQ(CallContext::current().log_fields, nullptr);
}

}  // namespace
}  // namespace reeve::tracing
