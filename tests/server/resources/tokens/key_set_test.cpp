#include "server/resources/tokens/key_set.hpp"

#include <boost/json/serialize.hpp>
#include <gmock/gmock.h>

#include "server/resources/tokens/key_source.hpp"
#include "server/support/files.hpp"
#include "tests/server/resources/tokens/test_keys.hpp"
#include "tests/server/support/failures.hpp"
#include "tests/server/support/loopback_server.hpp"
#include "tests/server/support/temp_folder.hpp"

namespace reeve::resources {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string set_of(const boost::json::array& keys) { return serialize(boost::json::object{{"keys", keys}}); }

std::string error_in_set(const std::string& text, const std::vector<std::string>& algorithms = {"RS256"}) {
  return testing::error_of([&] { read_key_set(text, algorithms); });
}

TEST(KeySet, AKeyIsTheSameInEachForm) {
  const TestKey elliptic = TestKey::on_curve("P-521");
  for (const TestKey* key : {&TestKey::shared_rsa(), &elliptic}) {
    for (const std::string& text : {key->public_pem(), "\xEF\xBB\xBF# the old key\r\n" + key->private_pem(),
                                    serialize(key->jwk("a")), "\n" + set_of({key->jwk("a")})}) {
      const KeySet set = read_key_set(text, {"RS256", "ES512"});
      ASSERT_EQ(set.keys.size(), 1U) << text;
      EXPECT_EQ(set.keys[0].verifying_key, key->public_pem());
      EXPECT_EQ(set.keys[0].signing_key.empty(), text.find("PRIVATE") == std::string::npos);
    }
  }
}

TEST(KeySet, AnUnusableKeyIsLeftOutWithItsReason) {
  const auto changed = [](boost::json::object jwk, const char* name, const boost::json::value& value) {
    jwk[name] = value;
    return jwk;
  };
  const boost::json::object rsa = TestKey::shared_rsa().jwk("good");
  const boost::json::object elliptic = TestKey::on_curve("P-256").jwk("ec");
  const KeySet set =
      read_key_set(set_of({changed(rsa, "use", "enc"), changed(rsa, "alg", "PS256"), changed(rsa, "e", "AQ"),
                           changed(rsa, "n", 7), changed(rsa, "kty", "OKP"), changed(elliptic, "y", elliptic.at("x")),
                           TestKey::rsa(1024).jwk("weak"), 7, rsa}),
                   {"RS256", "ES256"});
  ASSERT_EQ(set.keys.size(), 1U);
  EXPECT_EQ(set.keys[0].id, "good");
  EXPECT_THAT(set.left_out,
              ElementsAre(HasSubstr("key 1 is left out, because its 'use'"), HasSubstr("fit RS256 or ES256"),
                          HasSubstr("exponent"), HasSubstr("'n' is missing"), HasSubstr("'kty'"), HasSubstr("damaged"),
                          HasSubstr("1024 bits"), HasSubstr("no object")));
  EXPECT_THAT(read_key_set(TestKey::shared_rsa().private_pem(EVP_aes_128_cbc()), {"RS256"}).left_out,
              ElementsAre(HasSubstr("pass phrase")));
}

TEST(KeySet, APublicKeyIsNeverTakenForASecret) {
  EXPECT_TRUE(read_key_set(TestKey::shared_rsa().public_pem(), {"HS256"}).keys.empty());
  EXPECT_TRUE(read_key_set(serialize(TestKey::shared_rsa().jwk("a")), {"HS256"}).keys.empty());
  EXPECT_THAT(error_in_set(std::string(64, 's'), {"HS256", "RS256"}), HasSubstr("neither PEM nor"));
  EXPECT_THAT(error_in_set("\xFF\xFE" + std::string(64, 's'), {"HS256"}), HasSubstr("UTF-16"));
}

TEST(KeySet, ASecretIsALineOfTextOrTheWholeFile) {
  const std::string line(32, 's');
  EXPECT_EQ(read_key_set(line + "\r\n", {"HS256"}).keys.at(0).signing_key, line);
  const std::string bytes = "{\x01" + line + "\n";
  EXPECT_EQ(read_key_set(bytes, {"HS256"}).keys.at(0).signing_key, bytes);
  for (const std::string& unclear : {line + " \n", "\n" + line, line + "\n" + line}) {
    EXPECT_THAT(read_key_set(unclear, {"HS256"}).left_out, ElementsAre(HasSubstr("one line")));
  }
  EXPECT_THAT(read_key_set(line, {"HS384"}).left_out, ElementsAre(HasSubstr("a secret of 32 bytes")));
}

TEST(KeySet, MalformedOrHugeTextIsAnError) {
  EXPECT_THAT(error_in_set(R"({"keys": [)"), HasSubstr("not valid JSON"));
  EXPECT_THAT(error_in_set(R"({"jwks_uri": "a"})"), HasSubstr("no array named 'keys'"));
  EXPECT_THAT(error_in_set(set_of(boost::json::array(101, nullptr))), HasSubstr("more than 100 keys"));
  EXPECT_THAT(error_in_set(std::string(largest_key_set + 1, ' ')), HasSubstr("more than 1048576 bytes"));
}

TEST(TokenKeySource, TheServersOwnKeyIsPrivateAndLastsUntilItsFileIsRemoved) {
  const testing::TempFolder folder;
  const std::filesystem::path file = folder / "keys/shop.key";
  const std::string first = own_key_source(file).load();
  EXPECT_EQ(read_key_set(first, {"HS512"}).keys.size(), 1U);
  EXPECT_EQ(status(file).permissions(), std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
  EXPECT_EQ(own_key_source(file).load(), first);
  remove(file);
  EXPECT_NE(own_key_source(file).load(), first);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator{folder / "keys"}, {}), 1);
}

TEST(TokenKeySource, SaysWhyItHasNoText) {
  const testing::TempFolder folder;
  EXPECT_EQ(testing::error_of(key_file_source(folder / "absent").load), "there is no such file");
  EXPECT_THAT(testing::error_of(key_file_source(folder.path()).load), HasSubstr("must be a file"));
  const testing::LoopbackServer server{[](const auto&) { return testing::LoopbackServer::reply(404, "{}"); }};
  EXPECT_THAT(testing::error_of([&] { jwks_source(server.url(), folder / "absent"); }), HasSubstr("<ca-file>"));
  const TokenKeySource source = jwks_source(server.url() + "/keys?code=1", {});
  EXPECT_EQ(source.name, server.url() + "/keys");
  EXPECT_EQ(testing::error_of(source.load), "it answered with status 404");
}

}  // namespace
}  // namespace reeve::resources
