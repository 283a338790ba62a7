#include "server/tracing/tracer.hpp"

#include <algorithm>

#include <gtest/gtest.h>

namespace reeve::tracing {
namespace {

TEST(Tracer, SamplesItsRatioOfNewTracesAndAgreesWithAnotherServer) {
  Tracer tracer;
  Tracer other;
  tracer.configure(TracingSettings{.sample_ratio = 0.25});
  other.configure(TracingSettings{.sample_ratio = 0.25, .follows_caller = false});
  int sampled = 0;
  for (int count = 0; count < 10'000; ++count) {
    const TraceContext trace = tracer.join();
    ASSERT_EQ(trace.tracer != nullptr, trace.is_sampled);
    ASSERT_EQ(other.join(TraceContext{.id = trace.id, .is_sampled = !trace.is_sampled}).is_sampled, trace.is_sampled);
    sampled += trace.is_sampled ? 1 : 0;
  }
  EXPECT_NEAR(sampled, 2500, 350);  // eight standard deviations
}

TEST(Tracer, PassesOnTheCallersFlagWhileItIsOff) {
  Tracer tracer;
  const TraceContext trace = tracer.join(TraceContext{.id = {1, 2}, .span = 3, .is_sampled = true});
  EXPECT_TRUE(trace.is_sampled);
  EXPECT_EQ(trace.tracer, nullptr);
  EXPECT_FALSE(tracer.join().is_sampled);
}

TEST(SpanQueue, DropsTheSpansOfTheApplicationThatFloodsIt) {
  SpanQueue queue;
  queue.set_total(100);
  for (int count = 0; count < 1000; ++count) queue.push({.application = "flood"});
  for (int count = 0; count < 30; ++count) queue.push({.application = "quiet"});
  EXPECT_LE(queue.size(), 100U);
  EXPECT_EQ(queue.size() + queue.dropped(), 1030U);
  EXPECT_EQ(std::ranges::count(queue.take(60), "quiet", &SpanData::application), 30);
}

}  // namespace
}  // namespace reeve::tracing
