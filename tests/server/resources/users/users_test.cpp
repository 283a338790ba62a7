#include "server/resources/users/users.hpp"

#include "server/resources/users/authenticator.hpp"
#include "server/resources/users/password.hpp"
#include "server/support/base64.hpp"
#include "server/support/files.hpp"
#include "tests/server/resources/fixtures.hpp"

namespace reeve::resources {
namespace {

// Cheap hashes, from `openssl passwd -1 -salt salt PASSWORD`.
constexpr const char* hash_of_one = "$1$salt$EBSXwoDYNJ4rbl3zZYbpy1";
constexpr const char* hash_of_two = "$1$salt$hU8E42FrojQBYkkzJXigd.";

TEST(UserFiles, AddsListsAndRemovesKeepingTheRest) {
  const TempFolder config;
  const std::string users = fmt::format("\xEF\xBB\xBF# staff\r\n\r\nann:{}:the boss\r\n", hash_of_one);
  write_file_atomically(config / "users", users);
  write_file_atomically(config / "groups", "# teams\ngold: ann proxied\ngold: ann");

  EXPECT_TRUE(add_user(config.path(), "bo b", "pass:word", {"gold", "new", "new"}));
  Users read = read_users(config.path());
  EXPECT_EQ(read.size(), 2U);
  EXPECT_EQ(read["ann"], (User{hash_of_one, {"gold"}}));
  EXPECT_THAT(read["bo b"].groups, ElementsAre("gold", "new"));
  EXPECT_TRUE(password_matches("pass:word", read["bo b"].password_hash));
  EXPECT_EQ(std::filesystem::status(config / "users").permissions(), std::filesystem::perms{0600});

  EXPECT_FALSE(add_user(config.path(), "bo b", "other"));
  read = read_users(config.path());
  EXPECT_FALSE(password_matches("pass:word", read["bo b"].password_hash));
  EXPECT_THAT(read["bo b"].groups, ElementsAre("gold", "new"));

  EXPECT_TRUE(remove_user(config.path(), "bo b"));
  EXPECT_FALSE(remove_user(config.path(), "bo b"));
  EXPECT_EQ(read_file(config / "users"), users);
  EXPECT_EQ(read_file(config / "groups"), "# teams\ngold: ann proxied\ngold: ann\nnew:\n");
}

TEST(UserFiles, NamesTheFileAndLineOfAMistake) {
  const TempFolder config;
  EXPECT_THAT(read_users(config.path()), IsEmpty());
  const std::string whole = hash_of_one;
  for (const auto& [line, problem] : std::vector<std::pair<std::string, std::string>>{
           {"no colon", "expected user:hash"},
           {"ann:" + whole, "the user 'ann' is already defined on line 1"},
           {"anonymous:" + whole, "the user name 'anonymous' is built in"},
           {":" + whole, "a user name has 1 to 255 bytes"},
           {"bob:", "the password of 'bob'"},
           {"bob:plaintext", "the password of 'bob'"},
           {"bob:$apr1$salt$qjXMvbEw8oaL.CzflDugX/", "the password of 'bob'"},
           {"bob:{SHA}qvTGHdzF6KLavt4PO0gs2a6pQ00=", "the password of 'bob'"},
           {"bob:" + whole.substr(0, 20), "the password of 'bob'"}}) {
    write_file_atomically(config / "users", fmt::format("ann:{}\n{}\n", whole, line));
    EXPECT_THAT(error_of([&] { read_users(config.path()); }),
                AllOf(HasSubstr("/users:2: " + problem), Not(HasSubstr("plaintext"))));
  }
  EXPECT_TRUE(remove_user(config.path(), "bob")) << "a bad line can be mended";
  write_file_atomically(config / "groups", "\nusers: ann\n");
  EXPECT_THAT(error_of([&] { read_users(config.path()); }), HasSubstr("/groups:2: the group name 'users' is built in"));
}

TEST(UserFiles, RefusesWhatCouldNotBeReadBack) {
  const TempFolder config;
  for (const char* name : {"", "anonymous", "a:b", "a\nb", "#a", " a", "a\"b"}) {
    EXPECT_THROW(add_user(config.path(), name, "secret"), std::invalid_argument) << name;
  }
  EXPECT_THROW(add_user(config.path(), "ann", "secret", {"everyone"}), std::invalid_argument);
  EXPECT_THROW(add_user(config.path(), "ann", ""), std::invalid_argument);
  EXPECT_THROW(add_user(config.path(), "ann", std::string(512, 'x')), std::invalid_argument);
  EXPECT_TRUE(std::filesystem::is_empty(config.path()));
}

TEST(Base64, HasPaddingOnlyAtItsEnd) {
  EXPECT_EQ(decode_base64(""), "");
  EXPECT_EQ(decode_base64("QQA="), std::string("A\0", 2));
  EXPECT_EQ(decode_base64(" QQ==\r\n"), "A");
  for (const char* bad : {"QQ==QQ==", "Q=Q=", "Q===", "==", "QQ", "QQ =", "QUJD\nQUJD", "????"}) {
    EXPECT_EQ(decode_base64(bad), std::nullopt) << bad;
  }
}

TEST(BasicCredentials, AreDecoded) {
  const auto decoded = [](std::string_view header) {
    const auto credentials = parse_basic_credentials(header);
    return credentials ? credentials->user + "|" + credentials->password : "none";
  };
  EXPECT_EQ(decoded("Basic YW5uOmE6Yg=="), "ann|a:b");
  EXPECT_EQ(decoded("basic   YW5uOmE="), "ann|a");
  EXPECT_EQ(decoded("BASIC YW5uOmFi"), "ann|ab");
  for (const char* bad : {"", "Basic", "Basic ", "Basic ====", "Basic YW5u", "Basic !!!!", "Bearer YW5uOmE="}) {
    EXPECT_EQ(decoded(bad), "none") << bad;
  }
}

class Authentication : public ::testing::Test {
 protected:
  using Outcome = Verdict::Outcome;

  void try_password(const std::string& user, const std::string& password, std::string_view peer = "peer",
                    const accounts::OwnerRef& application = nullptr) {
    authenticator.verify(
        {user, password}, peer,
        [this, user](const Verdict& verdict) {
          const char* word = verdict.outcome == Outcome::proven  ? "proven"
                             : verdict.outcome == Outcome::wrong ? "wrong"
                                                                 : "busy";
          verdicts.push_back(user + " " + word);
        },
        application);
  }
  std::optional<Outcome> known(const std::string& user, const std::string& password) {
    const auto verdict = authenticator.check({user, password});
    return verdict ? std::optional{verdict->outcome} : std::nullopt;
  }

  std::vector<std::string> verdicts;
  std::shared_ptr<ManualExecutor> executor = std::make_shared<ManualExecutor>();
  Authenticator authenticator{
      {{"ann", {hash_of_one, {"gold"}}}, {"bob", {hash_of_two, {}}}}, executor, {.waiting = 8, .remembered = 2}};
};

TEST_F(Authentication, HashesEachCredentialOnce) {
  EXPECT_EQ(known("ann", "one"), std::nullopt);
  for (int i = 0; i < 2; ++i) try_password("ann", "one");
  try_password("ann", "two");
  EXPECT_THAT(verdicts, IsEmpty());
  executor->drain();
  try_password("ann", "one");
  try_password("ann", "two");
  EXPECT_THAT(verdicts, ElementsAre("ann proven", "ann proven", "ann wrong", "ann proven", "ann wrong"));
  EXPECT_EQ(authenticator.counters().hashed, 2U);
  EXPECT_EQ(known("ann", std::string{"one\0more", 8}), Outcome::wrong);
}

TEST_F(Authentication, AnUnknownUserCostsAHashAndNeverPasses) {
  for (const char* password : {"one", "two", "three"}) try_password("eve", password);
  executor->drain();
  EXPECT_THAT(verdicts, ElementsAre("eve wrong", "eve wrong", "eve wrong"));
  EXPECT_EQ(authenticator.counters().hashed, 3U);
  EXPECT_EQ(known("eve", "one"), std::nullopt) << "only the last two are remembered";
  EXPECT_EQ(known("eve", "three"), Outcome::wrong);
}

TEST_F(Authentication, AFloodOnOneNameLeavesRoomForAnotherFromTheSamePeer) {
  for (int i = 0; i < 1000; ++i) try_password("ann", std::to_string(i));
  try_password("bob", "two");
  EXPECT_EQ(executor->queue.size(), 1U);
  executor->drain();
  EXPECT_EQ(verdicts.back(), "bob proven");
  EXPECT_EQ(authenticator.counters().hashed, 5U);
  EXPECT_EQ(authenticator.counters().too_busy, 996U);
}

TEST_F(Authentication, AFloodFromOnePeerOrOnOneNameQueuesBehindItself) {
  for (const bool one_peer : {true, false}) {
    for (int i = 0; i < 100; ++i) {
      const std::string number = std::to_string(i);
      try_password(one_peer ? number : "eve", number, one_peer ? "flooder" : number);
    }
    try_password(one_peer ? "ann" : "bob", one_peer ? "one" : "two", "home");
    EXPECT_EQ(authenticator.counters().waiting, 8U);
    verdicts.clear();
    executor->drain();
    EXPECT_THAT(verdicts.at(1), HasSubstr("proven"));
  }
}

TEST_F(Authentication, EachTaskHashesOnePasswordSoThatAFloodNeverLooksLikeAStuckThread) {
  for (const char* password : {"a", "b", "c"}) try_password("eve", password);
  for (std::size_t tasks = 1; tasks <= 3; ++tasks) {
    ASSERT_TRUE(executor->step());
    EXPECT_EQ(verdicts.size(), tasks);
  }
  EXPECT_FALSE(executor->step());
}

TEST_F(Authentication, AFloodOnOneApplicationLeavesRoomForAnotherBehindTheSameProxy) {
  const auto bad = std::make_shared<const accounts::Owner>(accounts::Owner{"bad", 1});
  const auto good = std::make_shared<const accounts::Owner>(accounts::Owner{"good", 1});
  const auto flood = [&](const std::string& password) {
    for (int i = 0; i < 100; ++i)
      try_password(i % 10 == 0 ? "ann" : std::to_string(i), password + std::to_string(i), "proxy", bad);
  };
  flood("before");
  try_password("ann", "one", "proxy", good);
  flood("after");
  EXPECT_EQ(authenticator.counters().waiting, 8U);
  verdicts.clear();
  executor->drain();
  EXPECT_EQ(verdicts.at(1), "ann proven");
  EXPECT_EQ(authenticator.statement().accounts.at(1).refused, 0U);
}

TEST_F(Authentication, ProvenUsersPassWhileTheExecutorRefuses) {
  try_password("ann", "one");
  executor->drain();
  executor->capacity = 0;
  try_password("bob", "two");
  try_password("ann", "one");
  executor->capacity = 1;
  try_password("bob", "two");
  executor->drain();
  EXPECT_THAT(verdicts, ElementsAre("ann proven", "bob busy", "ann proven", "bob proven"));
}

TEST_F(Authentication, ReplacingUsersDropsWhatNoLongerHolds) {
  try_password("ann", "one");
  try_password("bob", "two");
  try_password("bob", "one");
  executor->drain();
  authenticator.replace_users({{"ann", {hash_of_one, {"silver"}}}, {"bob", {hash_of_one, {}}}});
  const CallerRef ann = authenticator.check({"ann", "one"}).value_or(Verdict{}).caller;
  EXPECT_TRUE(is_in_group(ann.get(), "silver"));
  EXPECT_FALSE(is_in_group(ann.get(), "gold"));
  EXPECT_EQ(known("bob", "two"), std::nullopt);
  EXPECT_EQ(known("bob", "one"), std::nullopt);
  authenticator.replace_users({});
  EXPECT_EQ(known("ann", "one"), Outcome::wrong);
}

TEST(AuthenticationRace, EveryAttemptGetsOneRightVerdict) {
  RealPool pool{2};
  std::atomic<int> answers{0};
  std::atomic<int> mistakes{0};
  const Users users{{"ann", {hash_of_one, {}}}};
  Authenticator authenticator{users, pool.lane(), {.hashing = 2}};
  const auto client = [&](bool honest) {
    for (int i = 0; i < 300; ++i) {
      authenticator.verify({"ann", honest ? "one" : std::to_string(i)}, honest ? "home" : "away",
                           [&, honest](const Verdict& verdict) {
                             if (honest != (verdict.outcome == Verdict::Outcome::proven)) ++mistakes;
                             ++answers;
                           });
      if (i % 50 == 0) authenticator.replace_users(users);
    }
  };
  std::jthread flood{client, false};
  client(true);
  flood.join();
  ASSERT_TRUE(eventually([&] { return answers == 600; }));
  EXPECT_EQ(mistakes, 0);
}

}  // namespace
}  // namespace reeve::resources
