#include "server/deployment/configuration/otel_variables.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <gmock/gmock.h>

namespace reeve::deployment {
namespace {

class OtelVariables : public ::testing::Test {
 protected:
  /// The names are given without "OTEL_".
  bool is_on_with(const std::map<std::string, std::string>& variables) {
    const auto environment = [&variables](const std::string& name) -> std::optional<std::string> {
      const auto found = variables.find(name.substr(5));
      return found != variables.end() ? std::optional{found->second} : std::nullopt;
    };
    return apply_otel_variables(environment, settings_, warnings_);
  }

  tracing::TracingSettings settings_;
  std::vector<std::string> warnings_;
};

TEST_F(OtelVariables, LeaveTracingOffUnlessTheyNameACollector) {
  EXPECT_FALSE(is_on_with({{"SERVICE_NAME", "shop"}, {"EXPORTER_OTLP_ENDPOINT", ""}}));
  EXPECT_TRUE(is_on_with({{"TRACES_EXPORTER", "otlp"}}));
  EXPECT_EQ(settings_.url, "http://localhost:4318/v1/traces");
  EXPECT_FALSE(is_on_with({{"SDK_DISABLED", "TRUE"}}));
  EXPECT_FALSE(is_on_with({{"TRACES_EXPORTER", "none"}}));
  EXPECT_THAT(warnings_, ::testing::IsEmpty());
}

TEST_F(OtelVariables, PreferThoseForTraces) {
  EXPECT_TRUE(is_on_with({{"EXPORTER_OTLP_ENDPOINT", "http://a"},
                          {"EXPORTER_OTLP_TRACES_ENDPOINT", "https://b/own"},
                          {"EXPORTER_OTLP_TRACES_HEADERS", " a = x%2Cy== , b=1"},
                          {"RESOURCE_ATTRIBUTES", "service.name=one,team=a%20b"},
                          {"SERVICE_NAME", "two"},
                          {"TRACES_SAMPLER", "traceidratio"},
                          {"TRACES_SAMPLER_ARG", "0.01"}}));
  EXPECT_EQ(settings_.url, "https://b/own");
  EXPECT_THAT(settings_.headers, ::testing::ElementsAre("a: x,y==", "b: 1"));
  EXPECT_EQ(settings_.resource, (std::map<std::string, std::string>{{"service.name", "two"}, {"team", "a b"}}));
  EXPECT_EQ(settings_.sample_ratio, 0.01);
  EXPECT_FALSE(settings_.follows_caller);
}

TEST_F(OtelVariables, WarnOfEachBadOneWithoutQuotingIt) {
  settings_.url = "http://configured/v1/traces";
  const tracing::TracingSettings before = settings_;
  EXPECT_TRUE(is_on_with({{"EXPORTER_OTLP_HEADERS", "a=secret%0d%0ab"},
                          {"RESOURCE_ATTRIBUTES", "secret=%"},
                          {"BSP_MAX_QUEUE_SIZE", "-1"},
                          {"TRACES_SAMPLER", "secret"}}));
  EXPECT_EQ(settings_, before);
  EXPECT_FALSE(is_on_with({{"EXPORTER_OTLP_PROTOCOL", "grpc"}}));
  EXPECT_FALSE(is_on_with({{"EXPORTER_OTLP_ENDPOINT", "secret:4318"}}));
  EXPECT_THAT(warnings_, ::testing::SizeIs(6));
  EXPECT_THAT(warnings_, ::testing::Each(::testing::Not(::testing::HasSubstr("secret"))));
}

}  // namespace
}  // namespace reeve::deployment
