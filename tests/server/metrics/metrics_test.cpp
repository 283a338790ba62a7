#include <array>
#include <chrono>
#include <cmath>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include "server/metrics/own_metrics.hpp"
#include "server/metrics/reply_metrics.hpp"

namespace reeve::metrics {
namespace {

using namespace std::chrono_literals;
using enum OwnMetricKind;

TEST(ReplyMetrics, LoseNoCountWhileThreadsAddSeries) {
  ReplyMetrics replies;
  {
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread{[&replies] {
        for (int count = 0; count < 3000; ++count)
          replies.count("shop", std::to_string(count % 1500), 200 + count / 1500, 1ms);
      }};
    }
  }
  const std::vector<ComponentReplies> all = replies.read();
  ASSERT_EQ(all.size(), 1500U);
  for (const ComponentReplies& each : all) {
    ASSERT_EQ(each.by_status, (std::map<int, std::uint64_t>{{200, 4}, {201, 4}}));
    ASSERT_EQ(each.durations.sum, 8ms);
  }
}

TEST(ReplyMetrics, FoldTheSeriesOfAnApplicationThatHasTooMany) {
  ReplyMetrics replies;
  for (std::size_t count = 0; count < ReplyMetrics::most_series_of_an_application + 3; ++count) {
    replies.count("a", std::to_string(count), 200, 1ms);
  }
  replies.count("b", "own", 200, 1ms);
  const std::vector<ComponentReplies> all = replies.read();
  EXPECT_EQ(all.front().component, ReplyMetrics::other_components);
  EXPECT_EQ(all.front().durations.count(), 3U);
  EXPECT_EQ(all.back().component, "own");
}

TEST(OwnMetrics, RefuseWhatPrometheusCouldNotTake) {
  OwnMetricsRegistry registry;
  OwnMetrics metrics = registry.open("shop");
  for (const char* name :
       {"", "1st", "a b", "a\n", "__name", "reeve_x", "queue_count", "up", "scrape_samples_scraped"}) {
    EXPECT_THROW(metrics.update({gauge, name, 1}), std::invalid_argument) << name;
  }
  EXPECT_THROW(metrics.update({gauge, "a", std::nan("")}), std::invalid_argument);
  EXPECT_THROW(metrics.update({histogram, "a", 1, false, std::array{2.0, 2.0}}), std::invalid_argument);
  EXPECT_TRUE(registry.status_of("shop").metrics.empty());
}

TEST(OwnMetrics, LetANewVersionTakeOverNamesAndRoom) {
  OwnMetricsRegistry registry;
  OwnMetrics old = registry.open("shop");
  old.update({counter, "a_total", 5});
  old.update({counter, "b", 5});
  old.update({gauge, "c", 5});
  for (std::size_t count = 3; count < most_own_metrics; ++count) old.update({counter, "x" + std::to_string(count), 1});
  EXPECT_FALSE(old.update({counter, "z", 1}));

  OwnMetrics next = registry.open("shop");
  for (const OwnMetrics::Update& update : {OwnMetrics::Update{counter, "a", 1}, {gauge, "b", 1}, {gauge, "c", 1}})
    next.update(update);
  EXPECT_TRUE(next.update({counter, "z", 1}));
  for (const OwnMetrics::Update& update : {OwnMetrics::Update{counter, "a", 1}, {counter, "b", 1}, {gauge, "c", -5}})
    old.update(update);

  const std::vector<OwnMetric> all = registry.status_of("shop").metrics;
  EXPECT_EQ(all.size(), most_own_metrics);
  EXPECT_EQ((std::array{all[0].value, all[1].value, all[2].value}), (std::array{7.0, 1.0, 1.0}));
}

TEST(OwnMetrics, OfTheRunningVersionOutliveOneThatFailsToStart) {
  OwnMetricsRegistry registry;
  OwnMetrics running = registry.open("shop");
  running.update({counter, "a", 5});
  running.update({gauge, "b", 5});
  {
    OwnMetrics failing = registry.open("shop");
    failing.update({gauge, "a", 1});
    failing.update({gauge, "b", 1});
    running.update({gauge, "b", -1});
    EXPECT_EQ(registry.status_of("shop").metrics.at(1).value, 1);
  }
  running.update({gauge, "b", -1});

  const std::vector<OwnMetric> all = registry.status_of("shop").metrics;
  ASSERT_EQ(all.size(), 2U);
  EXPECT_EQ(all[0].kind, counter);
  EXPECT_EQ((std::array{all[0].value, all[1].value}), (std::array{5.0, 3.0}));
}

}  // namespace
}  // namespace reeve::metrics
