// Each setting of a JMS module or a message-driven bean is implemented, harmless to ignore, or a warning.
#include <array>

#include "tests/descriptors/fixture.hpp"

namespace reeve::descriptors {
namespace {

class MessagingSettings : public DescriptorTest {
 protected:
  Domain jms_module(const std::string& body) {
    write("domain/config/jms/m.xml", tag("weblogic-jms", body));
    config_xml(named("jms-system-resource", "M", tag("descriptor-file-name", "jms/m.xml")));
    return domain();
  }

  MessageSource bean(const std::string& declaration, const std::string& descriptor = "") {
    const std::string name = tag("ejb-name", "B");
    write("beans/META-INF/ejb-jar.xml",
          tag("ejb-jar", tag("enterprise-beans", tag("message-driven", name + declaration))));
    write(
        "beans/META-INF/weblogic-ejb-jar.xml",
        tag("weblogic-ejb-jar", tag("weblogic-enterprise-bean", name + tag("message-driven-descriptor", descriptor))));
    return application("beans").modules.at(0).beans.at(0).messages;
  }

  static std::string queue(const std::string& body) { return "<queue name='Q'>" + body + "</queue>"; }
  static std::string factory(const std::string& group, const std::string& body) {
    return "<connection-factory name='F'>" + tag(group, body) + "</connection-factory>";
  }
  static std::string activation(const std::string& name, const std::string& value) {
    return tag("activation-config",
               tag("activation-config-property",
                   tag("activation-config-property-name", name) + tag("activation-config-property-value", value)));
  }
};

TEST_F(MessagingSettings, WhatWouldBehaveDifferentlyIsAWarningThatSaysHow) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {queue(tag("delivery-params-overrides", tag("time-to-live", "soon"))), "it must be a whole number"},
      {queue(tag("delivery-params-overrides", tag("time-to-deliver", "0 0 0 * * * *"))), "it must be a whole number"},
      {queue(tag("delivery-params-overrides", tag("time-to-live", "5") + tag("time-to-deliver", "5"))),
       "every message expires"},
      {queue(tag("delivery-params-overrides", tag("redelivery-delay", "5") + tag("max-redelivery-delay", "4"))),
       "does not grow"},
      {queue(tag("delivery-params-overrides", tag("time-to-live", "5")) +
             tag("delivery-failure-params", tag("expiration-policy", "Redirect"))),
       "has no <error-destination>"},
      {queue(tag("destination-key", "K")) + "<destination-key name='K'/>", "in the order in which they were sent"},
      {queue(tag("default-unit-of-order", "true")), "one is handled at a time"},
      {"<template name='T'>" + tag("attach-sender", "always") + "</template>", "which user sent it"},
      {factory("default-delivery-params", tag("default-time-to-live", "5")), "give the destination a <time-to-live>"},
      {factory("default-delivery-params", tag("send-timeout", "5000")), "refused at once"},
      {"<foreign-server name='S'/>", "do not exist here"},
      {"<distributed-queue name='D'/>", "use <uniform-distributed-queue>"},
      {queue(tag("consumption-paused-at-startup", "perhaps")), "perhaps"}};
  for (const auto& [body, message] : cases) {
    jms_module(body);
    EXPECT_THAT(problems(), ElementsAre(AllOf(HasSubstr("warning"), HasSubstr(message)))) << body;
  }
}

TEST_F(MessagingSettings, TheDefaultsThatWebLogicWritesOutAreHarmless) {
  jms_module(queue(tag("sub-deployment-name", "S") + tag("forward-delay", "-1") + tag("attach-sender", "supports") +
                   tag("delivery-params-overrides", tag("time-to-live", "-1") + tag("time-to-deliver", "-1")) +
                   tag("delivery-failure-params", tag("expiration-policy", "Discard"))) +
             factory("default-delivery-params", tag("default-time-to-live", "0") + tag("send-timeout", "10")));
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(MessagingSettings, ATemplatesPauseHoldsUnlessTheDestinationSaysOtherwise) {
  const Domain read = jms_module("<template name='T'>" + tag("consumption-paused-at-startup", "true") +
                                 tag("production-paused-at-startup", "true") + "</template>" +
                                 queue(tag("template", "T") + tag("production-paused-at-startup", "false")));
  EXPECT_TRUE(read.destinations.at(0).consumption_paused_at_startup);
  EXPECT_FALSE(read.destinations.at(0).production_paused_at_startup);
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(MessagingSettings, TimesComeFromTheTemplateUnlessTheDestinationSaysOtherwise) {
  const std::string times =
      tag("time-to-live", "9000") + tag("time-to-deliver", "20") + tag("max-redelivery-delay", "500");
  const Domain read =
      jms_module("<template name='T'>" + tag("delivery-params-overrides", times) +
                 tag("delivery-failure-params", tag("expiration-policy", "log")) + "</template>" +
                 queue(tag("template", "T") + tag("delivery-params-overrides", tag("time-to-deliver", "-1"))));
  const Destination& destination = read.destinations.at(0);
  EXPECT_EQ(destination.time_to_live, std::chrono::seconds{9});
  EXPECT_EQ(destination.time_to_deliver, std::nullopt);
  EXPECT_EQ(destination.max_redelivery_delay, std::chrono::milliseconds{500});
  EXPECT_EQ(destination.expiration_policy, ExpirationPolicy::log);
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(MessagingSettings, OfABeanAreWarningsToo) {
  const std::vector<std::array<std::string, 3>> cases{
      {tag("message-selector", "a = 1"), "", "selectors are not applied"},
      {activation("messageSelector", "a = 1"), "", "selectors are not applied"},
      {activation("subscriptionName", "s"), "", "named APPLICATION/BEAN"},
      {activation("topicMessagesDistributionMode", "Everywhere"), "", "Everywhere"},
      {"", tag("provider-url", "t3://elsewhere:7001"), "this domain's own"},
      {"", tag("durable-subscription-deletion", "true"), "reeve queue unsubscribe"}};
  for (const auto& [declaration, descriptor, message] : cases) {
    bean(declaration, descriptor);
    EXPECT_THAT(problems(), ElementsAre(AllOf(HasSubstr("warning"), HasSubstr(message)))) << message;
  }
  bean(tag("message-selector", "") + tag("acknowledge-mode", "Auto-acknowledge"),
       tag("max-messages-in-transaction", "1"));
  EXPECT_THAT(problems(), IsEmpty());
}

}  // namespace
}  // namespace reeve::descriptors
