#include "server/admin/reports/metric_set.hpp"

#include <chrono>
#include <string>

#include <gmock/gmock.h>

namespace reeve::admin {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

TEST(Labels, EscapeWhatWouldEndTheValue) {
  EXPECT_EQ(Labels{}.with("a", "x\"y\\z\n").with("empty", "").with("b", "1").text(), R"(a="x\"y\\z\n",b="1")");
}

TEST(Labels, KeepUtf8AndSpellOutOtherBytes) {
  EXPECT_EQ(Labels{}.with("a", "caf\xc3\xa9").text(), "a=\"caf\xc3\xa9\"");
  EXPECT_EQ(Labels{}.with("a", "caf\xe9\"s").text(), R"(a="caf\\xe9\"s")");
  EXPECT_EQ(Labels{}.with("cut", "\xe2\x82").text(), R"(cut="\\xe2\\x82")");
  EXPECT_EQ(Labels{}.with("overlong", "\xc0\xaf").text(), R"(overlong="\\xc0\\xaf")");
  EXPECT_EQ(Labels{}.with("surrogate", "\xed\xa0\x80").text(), R"(surrogate="\\xed\\xa0\\x80")");
}

TEST(MetricSet, AddsUpEqualSeriesButNotSettings) {
  MetricSet metrics;
  const Labels shop = Labels{}.with("application", "shop");
  for (const double value : {5.0, 3.0}) {
    metrics.add({"done_total", MetricType::counter, "Done."}, shop, value);
    metrics.add({"share", MetricType::setting, "Share."}, shop, value);
  }
  metrics.add({"done_total", MetricType::counter, "Done."}, {}, 1);
  EXPECT_EQ(metrics.text(),
            "# HELP done_total Done.\n# TYPE done_total counter\ndone_total 1\ndone_total{application=\"shop\"} 8\n"
            "# HELP share Share.\n# TYPE share gauge\nshare{application=\"shop\"} 5\n");
}

TEST(MetricSet, GivesCumulativeBuckets) {
  scheduler::Histogram buckets;
  buckets.add(1ms);
  buckets.add(2h);
  MetricSet metrics;
  metrics.add({"wait", MetricType::histogram, "Wait."}, {}, 7200.001, buckets);
  const std::string text = metrics.text();
  EXPECT_THAT(text, HasSubstr("wait_bucket{le=\"0.0005\"} 0\nwait_bucket{le=\"0.001\"} 1\n"));
  EXPECT_THAT(text, HasSubstr("{le=\"60\"} 1\nwait_bucket{le=\"+Inf\"} 2\nwait_sum 7200.001\nwait_count 2\n"));
}

}  // namespace
}  // namespace reeve::admin
