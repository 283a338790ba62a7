#include "server/admin/reports/status_fields.hpp"

#include <chrono>
#include <string>

#include <gmock/gmock.h>

namespace reeve::admin {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

TEST(StatusFields, OneLineGivesTheKeyAndTheMetric) {
  ServerStatus status;
  status.http.bad_requests = 7;
  EXPECT_EQ(status_json(status).at("http").at("bad_requests"), 7);
  EXPECT_THAT(metrics_text(status), HasSubstr("(status: http.bad_requests).\n"
                                              "# TYPE reeve_http_bad_requests_total counter\n"
                                              "reeve_http_bad_requests_total 7\n"));
}

TEST(StatusFields, ATimeIsInMillisecondsInJsonAndInSecondsAsAMetric) {
  ServerStatus status;
  status.event_threads = {{.last_lag = 1500us}, {.last_lag = 2s}};
  EXPECT_EQ(status_json(status).at("event_threads").at(0).at("lag_ms"), 1.5);
  EXPECT_THAT(metrics_text(status), HasSubstr("reeve_event_thread_lag_seconds{thread=\"0\"} 0.0015\n"
                                              "reeve_event_thread_lag_seconds{thread=\"1\"} 2\n"));
}

TEST(StatusFields, AMissingValueIsNullAndHasNoSample) {
  ServerStatus status;
  status.self_tuning.pool.classes = {{.name = "High", .share = 80}};
  EXPECT_TRUE(status_json(status).at("request_classes").at(0).at("goal_ms").is_null());
  EXPECT_THAT(metrics_text(status), HasSubstr(R"(share{request_class="High",kind="fair-share"} 80)"));
  EXPECT_THAT(metrics_text(status), Not(HasSubstr("goal_seconds")));
}

TEST(StatusFields, ANestedRowHasTheLabelsOfTheOuterOneButNotOfItsSiblings) {
  ServerStatus status;
  status.shared_resources = {{.resource = {"connections", "connections", "max-connections"},
                              .total = 100,
                              .used = 91,
                              .accounts = {{.owner = {"shop", 2}, .used = 90}, {.used = 1, .available = 4}}}};
  EXPECT_THAT(metrics_text(status),
              HasSubstr("reeve_account_exhausted{resource=\"connections\"} 0\n"
                        "reeve_account_exhausted{resource=\"connections\",application=\"shop\",version=\"2\"} 1\n"));
  EXPECT_EQ(status_json(status).at("shared_resources").at(0).at("accounts").at(0).at("used"), 90);
}

TEST(StatusFields, AStateCountsItsRows) {
  ServerStatus status;
  status.libraries = {{"shop", 1, "a.so"}, {"shop", 2, "a.so"}};
  EXPECT_THAT(metrics_text(status), HasSubstr(R"(reeve_library_state{application="shop",state="stays-mapped"} 2)"));
}

TEST(FieldWriterDeathTest, ALabelAfterAMetricIsAMistake) {
  json::object object;
  FieldWriter fields{object};
  fields.gauge("depth", 1, "Messages");
  EXPECT_DEATH(fields.label("name", "late"), "labels_are_used_");
}

}  // namespace
}  // namespace reeve::admin
