#include "server/resources/tokens/token.hpp"

#include <boost/json/serialize.hpp>
#include <gmock/gmock.h>
#include <openssl/err.h>

#include "server/resources/tokens/proven_tokens.hpp"
#include "tests/server/resources/tokens/test_keys.hpp"
#include "tests/server/support/failures.hpp"

namespace reeve::resources {
namespace {

using namespace std::chrono_literals;
using boost::json::array;
using boost::json::object;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Token : public ::testing::Test {
 public:
  std::string signed_by(const TokenKey& key, const object& header, const object& body) const {
    const std::string text = encode_base64url(serialize(header)) + '.' + encode_base64url(serialize(body));
    return text + '.' + sign_text(key, header.at("alg").as_string(), text);
  }

  CheckedToken check(const std::string& token) const { return check_token(token, rules, keys, now); }

  CheckedToken check_with_claim(const char* name, const boost::json::value& value) const {
    object changed = claims;
    changed[name] = value;
    return check(signed_by(keys.keys.at(0), {{"alg", "HS256"}}, changed));
  }

  descriptors::BearerTokens rules{.algorithms = {"HS256"}, .issuer = "login", .audiences = {"shop", "till"}};
  KeySet keys = read_key_set(std::string(64, 's'), rules.algorithms);
  WallTime now{1000s};
  const object claims{{"iss", "login"}, {"aud", "shop"}, {"exp", 1001}, {"sub", "ann"}};
};

TEST_F(Token, EachAlgorithmProvesWhatItSignedAndNothingElse) {
  const std::string secret(64, 's');
  const std::string rsa = TestKey::shared_rsa().private_pem();
  const auto elliptic = [](const char* curve) { return TestKey::on_curve(curve).private_pem(); };
  const std::map<std::string, std::string> key_texts{{"HS256", secret},
                                                     {"HS384", secret},
                                                     {"HS512", secret},
                                                     {"RS256", rsa},
                                                     {"RS384", rsa},
                                                     {"RS512", rsa},
                                                     {"ES256", elliptic("P-256")},
                                                     {"ES384", elliptic("P-384")},
                                                     {"ES512", elliptic("P-521")}};
  for (const auto& [algorithm, text] : key_texts) {
    rules.algorithms = {algorithm};
    keys = read_key_set(text, rules.algorithms);
    const std::string token = write_token({"ann", {"a", "b"}, "acme"}, 60s, rules, keys, now);
    const CheckedToken checked = check(token);
    ASSERT_TRUE(checked.caller) << algorithm << ": " << checked.fault;
    EXPECT_EQ(checked.caller->user + checked.caller->tenant, "annacme");
    EXPECT_THAT(checked.caller->groups, ElementsAre("a", "b"));
    EXPECT_EQ(checked.valid_until, now + 60s);

    const std::string other = write_token({"bob"}, 60s, rules, keys, now);
    const std::string forged = other.substr(0, other.rfind('.')) + token.substr(token.rfind('.'));
    for (const std::string& bad : {forged, token.substr(0, token.rfind('.') + 1), token + "=", token + "AAAA"}) {
      EXPECT_EQ(check(bad).fault, "the signature of the token is wrong") << algorithm;
    }
    EXPECT_EQ(ERR_peek_error(), 0U);
  }
}

TEST_F(Token, OnlyTheConfiguredAlgorithmsAreTaken) {
  const std::string body = '.' + encode_base64url(serialize(claims)) + '.';
  for (const char* header : {R"({"alg":"none"})", R"({"alg":"hs256"})", R"({"alg":1})", "{}"}) {
    EXPECT_THAT(check(encode_base64url(header) + body).fault, HasSubstr("algorithm"));
  }
  EXPECT_THAT(check(signed_by(keys.keys[0], {{"alg", "HS512"}}, claims)).fault, HasSubstr("algorithm"));
}

TEST_F(Token, APublicKeyDoesNotCheckAnHmacEvenIfBothAlgorithmsAreTaken) {
  rules.algorithms = {"RS256", "HS256"};
  const std::string pem = TestKey::shared_rsa().public_pem();
  keys = read_key_set(pem, rules.algorithms);
  const TokenKey as_secret{.verifying_key = pem, .signing_key = pem};
  EXPECT_EQ(check(signed_by(as_secret, {{"alg", "HS256"}}, claims)).fault, "the key of the token is not known");
}

TEST_F(Token, AKeyIsChosenByItsId) {
  const TokenKey other{.id = "b", .verifying_key = std::string(32, 'b'), .signing_key = std::string(32, 'b')};
  keys.keys[0].id = "a";
  keys.keys.push_back(other);
  EXPECT_TRUE(check(signed_by(other, {{"alg", "HS256"}, {"kid", "b"}, {"typ", "at+jwt"}}, claims)).caller);
  EXPECT_TRUE(check(signed_by(other, {{"alg", "HS256"}}, claims)).caller);
  const CheckedToken wrong = check(signed_by(other, {{"alg", "HS256"}, {"kid", "a"}}, claims));
  EXPECT_FALSE(wrong.caller || wrong.may_need_new_key);
  const CheckedToken unknown = check(signed_by(other, {{"alg", "HS256"}, {"kid", "c"}}, claims));
  EXPECT_TRUE(!unknown.caller && unknown.may_need_new_key);
  EXPECT_THAT(check(signed_by(other, {{"alg", "HS256"}, {"crit", array{"b64"}}}, claims)).fault,
              HasSubstr("extension"));
}

TEST_F(Token, TheIssuerTheAudienceAndTheTimesAreChecked) {
  EXPECT_THAT(check_with_claim("iss", "login2").fault, HasSubstr("issuer"));
  EXPECT_THAT(check_with_claim("aud", nullptr).fault, HasSubstr("audience"));
  EXPECT_THAT(check_with_claim("aud", array{"blog", 1}).fault, HasSubstr("audience"));
  EXPECT_TRUE(check_with_claim("aud", array{"blog", "till"}).caller);
  EXPECT_THAT(check_with_claim("exp", "1001").fault, HasSubstr("no expiry"));
  EXPECT_THAT(check_with_claim("exp", 1000).fault, HasSubstr("expired"));
  EXPECT_THAT(check_with_claim("exp", -1e300).fault, HasSubstr("expired"));
  EXPECT_TRUE(check_with_claim("exp", 1000.5).caller && check_with_claim("exp", 1e300).caller);
  EXPECT_THAT(check_with_claim("nbf", 1001).fault, HasSubstr("not valid yet"));
  EXPECT_THAT(check_with_claim("nbf", "0").fault, HasSubstr("not valid yet"));
  EXPECT_TRUE(check_with_claim("nbf", 1000).caller);
  rules.clock_skew = 10s;
  EXPECT_TRUE(check_with_claim("exp", 991).caller && check_with_claim("nbf", 1010).caller);
  EXPECT_FALSE(check_with_claim("exp", 990).caller || check_with_claim("nbf", 1011).caller);
}

TEST_F(Token, ClaimsGiveTheCaller) {
  EXPECT_EQ(check_with_claim("sub", 42).caller->user, "42");
  EXPECT_THAT(check_with_claim("groups", "read  write").caller->groups, ElementsAre("read", "write"));
  EXPECT_EQ(check_with_claim("tenant", nullptr).caller->tenant, "");
  for (const auto& user : array{"", "ann\nbob", true, nullptr, std::string(longest_claim + 1, 'a')}) {
    EXPECT_THAT(check_with_claim("sub", user).fault, HasSubstr("user"));
  }
  EXPECT_THAT(check_with_claim("groups", array{"a", object{}}).fault, HasSubstr("groups"));
  EXPECT_THAT(check_with_claim("tenant", array{"a", "b"}).fault, HasSubstr("tenant"));

  rules.groups_claim = "realm.roles";
  rules.tenant_claim = "https://example.com/org";
  EXPECT_THAT(check_with_claim("realm", object{{"roles", array{"boss"}}}).caller->groups, ElementsAre("boss"));
  EXPECT_EQ(check_with_claim("https://example.com/org", "acme").caller->tenant, "acme");
}

TEST_F(Token, MalformedTextIsRefused) {
  for (const char* token : {"", ".", "..", "a.b.c", "a.b.c.d.e", "\xFF\xFF.\xFF.\xFF", "W10.e30."}) {
    EXPECT_EQ(check(token).fault, "the token is malformed") << token;
  }
  EXPECT_THAT(check_with_claim("filler", boost::json::string(longest_token, 'a')).fault, HasSubstr("too long"));
}

TEST_F(Token, TheTenantNeverReplacesTheUser) {
  rules.tenant_claim = rules.user_claim;
  EXPECT_EQ(check(write_token({"ann", {}, "acme"}, 60s, rules, keys, now)).caller->user, "ann");
}

TEST_F(Token, NoneIsIssuedThatWouldBeRefused) {
  const auto failure = [this](const Caller& caller) {
    return testing::error_of([&] { write_token(caller, 60s, rules, keys, now); });
  };
  for (const Caller& caller : {Caller{}, Caller{"\xFF"}, Caller{"ann", {"a\n"}}}) {
    EXPECT_THAT(failure(caller), HasSubstr("a token needs a user"));
  }
  EXPECT_THAT(failure({"ann", std::vector<std::string>(5000, "group")}), HasSubstr("more than 16384 bytes"));
  rules.algorithms = {"RS256"};
  keys = read_key_set(TestKey::shared_rsa().public_pem(), rules.algorithms);
  EXPECT_THAT(failure({"ann"}), HasSubstr("no key can sign"));
}

TEST_F(Token, AProvenOneIsForgottenAtItsExpiryWithItsKeysOrForRoom) {
  const auto set = std::make_shared<const KeySet>();
  const CheckedToken checked{std::make_shared<const Caller>(), now + 1s};
  ProvenTokens proven{700};  // room for two
  for (const char* token : {"a", "b", "b"}) proven.add(token, checked, set);
  EXPECT_EQ(proven.find("a", set, now), checked.caller);
  proven.add("c", checked, set);
  EXPECT_FALSE(proven.find("b", set, now));
  EXPECT_TRUE(proven.find("a", set, now) && proven.find("c", set, now));
  EXPECT_FALSE(proven.find("a", set, now + 1s));
  EXPECT_FALSE(proven.find("c", std::make_shared<const KeySet>(), now));
}

}  // namespace
}  // namespace reeve::resources
