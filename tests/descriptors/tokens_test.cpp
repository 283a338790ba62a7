// The <bearer-tokens> element.
#include "tests/descriptors/fixture.hpp"

namespace reeve::descriptors {
namespace {

using TokenSettings = DescriptorTest;

std::string provider_at(const std::string& url) {
  return tag("jwks-url", url) + tag("issuer", "login") + tag("audience", "shop") + tag("algorithm", "RS256");
}

TEST_F(TokenSettings, AnEmptyElementUsesAKeyOfTheServers) {
  weblogic_xml("<bearer-tokens/>");
  const BearerTokens tokens = present(application().modules.at(0).security.bearer_tokens);
  EXPECT_EQ(diagnostics.to_string(), "");
  EXPECT_TRUE(tokens.uses_own_key());
  EXPECT_THAT(tokens.algorithms, ElementsAre("HS256"));
}

TEST_F(TokenSettings, EverySettingIsRead) {
  weblogic_xml(tag("bearer-tokens", provider_at("https://login.example/keys") + tag("algorithm", "ES256") +
                                        tag("audience", "till") + tag("ca-file", "config/ca.pem") +
                                        tag("scheme", "Token") + tag("key-refresh-secs", "7") +
                                        tag("clock-skew-secs", "8") + tag("user-claim", "u") +
                                        tag("groups-claim", "g") + tag("tenant-claim", "t")));
  const BearerTokens tokens = present(application().modules.at(0).security.bearer_tokens);
  EXPECT_EQ(diagnostics.to_string(), "");
  EXPECT_THAT((std::vector{tokens.jwks_url, tokens.issuer, tokens.ca_file.string(), tokens.scheme, tokens.user_claim,
                           tokens.groups_claim, tokens.tenant_claim}),
              ElementsAre("https://login.example/keys", "login", "config/ca.pem", "Token", "u", "g", "t"));
  EXPECT_THAT(tokens.algorithms, ElementsAre("RS256", "ES256"));
  EXPECT_THAT(tokens.audiences, ElementsAre("shop", "till"));
  EXPECT_EQ(tokens.key_refresh, 7s);
  EXPECT_EQ(tokens.clock_skew, 8s);
}

TEST_F(TokenSettings, KeysFromOutsideNeedAnAlgorithmAnIssuerAndAnAudience) {
  weblogic_xml(tag("bearer-tokens", tag("key-file", "config/key.pem")));
  application();
  EXPECT_THAT(problems(), testing::UnorderedElementsAre(HasSubstr("needs <algorithm>"), HasSubstr("needs <issuer>"),
                                                        HasSubstr("needs <audience>")));
}

TEST_F(TokenSettings, WhatCouldWeakenTheCheckIsAnError) {
  const std::string provider = provider_at("https://login.example/keys");
  const std::map<std::string, std::string> faults{
      {provider + tag("algorithm", "none"), "must be one of RS256"},
      {provider + tag("algorithm", "HS256"), "needs a secret"},
      {provider + tag("key-file", "a"), "only one of"},
      {provider + tag("lifetime-secs", "60"), "cannot issue tokens"},
      {provider + tag("audiance", "till"), "audience"},
      {provider_at("login.example/keys"), "must be an https://"},
      {provider_at("https://ann:swordfish@login.example"), "user name or a password"},
      {tag("algorithm", "RS256"), "needs a <key-file>"},
      {tag("ca-file", "a"), "needs an https:// <jwks-url>"},
      {tag("scheme", "basic"), "other than Basic"},
      {tag("scheme", "a\"b"), "one word"},
      {"true", "takes no value"}};
  for (const auto& [body, fault] : faults) {
    weblogic_xml(tag("bearer-tokens", body));
    application();
    EXPECT_THAT(diagnostics.to_string(), Not(HasSubstr("swordfish")));
    EXPECT_THAT(problems(), ElementsAre(AllOf(HasSubstr("error"), HasSubstr(fault)))) << body;
  }
}

TEST_F(TokenSettings, PlainHttpGetsAWarningUnlessItStaysOnThisMachine) {
  for (const std::string host : {"localhost:81", "127.0.0.2", "[::1]:81", "127.0.0.1.example"}) {
    weblogic_xml(tag("bearer-tokens", provider_at("http://" + host + "/keys")));
    application();
    EXPECT_EQ(problems().size(), host.ends_with("example") ? 1U : 0U) << host;
  }
}

}  // namespace
}  // namespace reeve::descriptors
