// The Conduit sample's API, on the test kit. CONDUIT_TEST_DATABASE may give the JDBC URL of an empty database to use in
// place of the one in memory.

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>
#include <reeve/testing.hpp>

namespace {

using nlohmann::json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

struct Answer {
  int status = 0;
  json body;
};

/// Someone who uses the API, anonymously until they register.
class Visitor {
 public:
  explicit Visitor(reeve::testing::App& app) : client_(app.client()) {}

  Answer call(const std::string& method, const std::string& path, const json& body = {}) {
    const auto reply = client_.request(method, "/api" + path, body.is_null() ? "" : body.dump());
    return {reply.status, json::parse(reply.body, nullptr, false)};
  }

  /// The one member of a successful reply, such as "article".
  json ask(const std::string& method, const std::string& path, const json& body = {}) {
    const Answer answer = call(method, path, body);
    EXPECT_TRUE(answer.status == 200 || answer.status == 201) << method << ' ' << path << ": " << answer.body;
    return answer.body.front();
  }

  /// The status and the sentence of an error.
  std::string refusal(const std::string& method, const std::string& path, const json& body = {}) {
    const Answer answer = call(method, path, body);
    return std::to_string(answer.status) + " " + answer.body.at("errors").at("body").at(0).get<std::string>();
  }

  json register_as(const std::string& name) {
    json user = ask("POST", "/users", {{"user", {{"username", name}, {"email", name + "@x.org"}, {"password", "pw"}}}});
    client_.set_header("Authorization", "Token " + user.at("token").get<std::string>());
    return user;
  }

  json publish(const std::string& title, const std::vector<std::string>& tags = {}) {
    return ask("POST", "/articles",
               {{"article", {{"title", title}, {"description", "d"}, {"body", "b"}, {"tagList", tags}}}});
  }

  std::vector<std::string> slugs(const std::string& path) {
    std::vector<std::string> found;
    for (const json& article : ask("GET", path)) found.push_back(article.at("slug"));
    return found;
  }

 private:
  reeve::testing::Client client_;
};

class Conduit : public ::testing::Test {
 public:
  Conduit() {
    ann.register_as("ann");
    bob.register_as("bob");
  }

  ~Conduit() override {
    for (const char* table : {"comments", "favorites", "tags", "articles", "follows", "users"}) {
      app.database().execute(std::string{"DELETE FROM conduit_"} + table);
    }
  }

  static std::string database_url() {
    const char* url = std::getenv("CONDUIT_TEST_DATABASE");
    return url != nullptr ? url : reeve::testing::Options{}.database_url;
  }

  static json login(const std::string& email, const std::string& password) {
    return {{"user", {{"email", email}, {"password", password}}}};
  }

  reeve::testing::App app{{.database_url = database_url()}};
  Visitor ann{app};
  Visitor bob{app};
  Visitor stranger{app};
};

TEST_F(Conduit, AUserRegistersSignsInAndChangesTheirRecord) {
  json user = stranger.ask("POST", "/users/login", login("ANN@x.org", "pw"));
  EXPECT_EQ(user.erase("token"), 1U);
  EXPECT_EQ(user, (json{{"username", "ann"}, {"email", "ann@x.org"}, {"bio", ""}, {"image", ""}}));
  EXPECT_THAT(app.database().execute("SELECT password_hash FROM conduit_users")[0][0].as_string(), HasSubstr("$y$"));
  EXPECT_EQ(stranger.refusal("POST", "/users/login", login("ann@x.org", "PW")),
            stranger.refusal("POST", "/users/login", login("cy@x.org", "pw")));

  ann.ask("PUT", "/user", {{"user", {{"username", "Änne K"}, {"bio", "it's me"}, {"password", "new"}}}});
  user = ann.ask("GET", "/user");
  EXPECT_THAT((std::vector{user["username"], user["bio"], user["email"]}),
              ElementsAre("Änne K", "it's me", "ann@x.org"));
  EXPECT_EQ(stranger.ask("GET", "/profiles/%C3%84nne%20K")["bio"], "it's me");
  EXPECT_EQ(stranger.call("POST", "/users/login", login("ann@x.org", "pw")).status, 401);
  EXPECT_EQ(stranger.call("POST", "/users/login", login("ann@x.org", "new")).status, 200);
  EXPECT_EQ(ann.ask("PUT", "/user", {{"user", {{"bio", nullptr}}}})["bio"], "");
}

TEST_F(Conduit, UnfitInputIsA422ThatNamesIt) {
  const auto registering = [this](const json& changed) {
    json user{{"username", "cy"}, {"email", "cy@x.org"}, {"password", "pw"}};
    user.merge_patch(changed);
    return stranger.refusal("POST", "/users", {{"user", user}});
  };
  EXPECT_EQ(registering({{"email", nullptr}}), "422 email is missing");
  EXPECT_EQ(registering({{"password", " "}}), "422 password may not be blank");
  EXPECT_EQ(registering({{"username", 7}}), "422 username must be a string");
  EXPECT_EQ(registering({{"username", std::string(101, 'a')}}), "422 username may have at most 100 bytes");
  EXPECT_THAT(registering({{"username", "a/b"}}), HasSubstr("422 username may not"));
  EXPECT_THAT(registering({{"password", std::string(1, '\0')}}), HasSubstr("422 password may not hold a NUL"));
  EXPECT_THAT(registering({{"email", "Bob@x.org"}}), HasSubstr("422 that username or email is already taken"));
  EXPECT_THAT(ann.refusal("PUT", "/user", {{"user", {{"username", "bob"}}}}), HasSubstr("422 that username"));
  EXPECT_EQ(ann.refusal("PUT", "/user", {{"user", json::object()}}), "422 give a field to change");
  for (const std::string& body : {std::string{"{"}, std::string{"[]"}, std::string(100'000, '[')}) {
    EXPECT_EQ(app.post("/api/users", body).status, 422);
  }
  EXPECT_THAT(stranger.refusal("GET", "/articles?limit=ten"), HasSubstr("422 the parameter 'limit'"));
  EXPECT_THAT(stranger.refusal("GET", "/articles?offset=-1"), HasSubstr("422 limit must"));
  for (const std::string tag : {"%FF", "a%00b", "%27%20OR%201=1--"}) {
    EXPECT_THAT(stranger.call("GET", "/articles?tag=" + tag).status, ::testing::AnyOf(200, 422)) << tag;
  }
}

TEST_F(Conduit, ChangesAndPrivatePagesNeedATokenOfOneOfItsUsers) {
  ann.publish("Tea");
  const std::vector<std::pair<std::string, std::string>> guarded{{"GET", "/user"},
                                                                 {"PUT", "/user"},
                                                                 {"GET", "/articles/feed"},
                                                                 {"POST", "/articles"},
                                                                 {"PUT", "/articles/tea"},
                                                                 {"DELETE", "/articles/tea"},
                                                                 {"POST", "/articles/tea/favorite"},
                                                                 {"DELETE", "/articles/tea/favorite"},
                                                                 {"POST", "/articles/tea/comments"},
                                                                 {"DELETE", "/articles/tea/comments/1"},
                                                                 {"POST", "/profiles/ann/follow"},
                                                                 {"DELETE", "/profiles/ann/follow"}};
  app.act_as("ann");  // a user of the domain's, who only has the same name
  for (const auto& [method, path] : guarded) {
    EXPECT_EQ(stranger.call(method, path).status, 401) << method << ' ' << path;
    EXPECT_EQ(app.request(method, "/api" + path).status, 401) << method << ' ' << path;
  }
  app.act_anonymously();
  const auto refused = app.get("/api/user", {{"Authorization", "Token a.b.c"}, {"Origin", "https://blog.example"}});
  EXPECT_EQ(refused.status, 401);
  EXPECT_THAT(refused.header("WWW-Authenticate"), ::testing::StartsWith("Token"));
  EXPECT_EQ(refused.header("Access-Control-Allow-Origin"), "*");
}

TEST_F(Conduit, OnlyItsAuthorChangesAnArticle) {
  const json written = ann.publish("Ten Tips, Part 2!", {"tea", "advice", "tea"});
  EXPECT_EQ(written["slug"], "ten-tips-part-2");
  EXPECT_EQ(written["tagList"], json::array({"tea", "advice"}));
  EXPECT_THAT(written["createdAt"].get<std::string>(), ::testing::MatchesRegex(R"(20..-..-..T..:..:..\....Z)"));
  EXPECT_EQ(stranger.ask("GET", "/articles/ten-tips-part-2"), written);
  EXPECT_THAT(bob.publish("Ten tips part 2")["slug"].get<std::string>(), HasSubstr("ten-tips-part-2-"));
  EXPECT_EQ(bob.publish("Feed")["slug"], "article-feed");

  const json new_body{{"article", {{"body", "more"}}}};
  EXPECT_EQ(bob.call("PUT", "/articles/ten-tips-part-2", new_body).status, 403);
  EXPECT_EQ(bob.call("DELETE", "/articles/ten-tips-part-2").status, 403);
  EXPECT_EQ(ann.ask("PUT", "/articles/ten-tips-part-2", new_body)["slug"], "ten-tips-part-2");
  const json renamed = ann.ask("PUT", "/articles/ten-tips-part-2", {{"article", {{"title", "Tea"}}}});
  EXPECT_THAT((std::vector{renamed["slug"], renamed["body"], renamed["description"]}), ElementsAre("tea", "more", "d"));

  bob.ask("POST", "/articles/tea/favorite");
  bob.ask("POST", "/articles/tea/comments", {{"comment", {{"body", "Nice"}}}});
  EXPECT_EQ(ann.call("DELETE", "/articles/tea").status, 204);
  EXPECT_EQ(stranger.refusal("GET", "/articles/tea"), "404 there is no such article");
  EXPECT_THAT(stranger.ask("GET", "/tags"), IsEmpty());
  EXPECT_TRUE(app.database().execute("SELECT 1 FROM conduit_comments UNION SELECT 1 FROM conduit_favorites").empty());
}

TEST_F(Conduit, ListsAreNewestFirstAndCanBeFilteredAndPaged) {
  ann.publish("One", {"tea"});
  bob.publish("Two", {"cake", "tea"});
  ann.publish("Three");
  EXPECT_THAT(stranger.slugs("/articles"), ElementsAre("three", "two", "one"));
  EXPECT_THAT(stranger.slugs("/articles?tag=tea"), ElementsAre("two", "one"));
  EXPECT_THAT(stranger.slugs("/articles?tag=tea&author=ann"), ElementsAre("one"));
  EXPECT_THAT(stranger.slugs("/articles?author=cy"), IsEmpty());
  EXPECT_EQ(stranger.ask("GET", "/tags"), json::array({"tea", "cake"}));

  const json page = stranger.call("GET", "/articles?limit=1&offset=1").body;
  EXPECT_EQ(page["articlesCount"], 3);
  ASSERT_EQ(page["articles"].size(), 1U);
  EXPECT_EQ(page["articles"][0]["tagList"], json::array({"cake", "tea"}));
  EXPECT_FALSE(page["articles"][0].contains("body"));
}

TEST_F(Conduit, FollowingFillsTheFeedAndFavoritesAreCounted) {
  ann.publish("One");
  bob.publish("Two");
  EXPECT_THAT(bob.slugs("/articles/feed"), IsEmpty());
  for (int twice = 0; twice < 2; ++twice) {
    EXPECT_EQ(bob.ask("POST", "/profiles/ann/follow")["following"], true);
    EXPECT_EQ(bob.ask("POST", "/articles/one/favorite")["favoritesCount"], 1);
  }
  EXPECT_THAT(bob.slugs("/articles/feed"), ElementsAre("one"));
  EXPECT_THAT(stranger.slugs("/articles?favorited=bob"), ElementsAre("one"));
  for (Visitor* viewer : {&bob, &ann, &stranger}) {
    const json article = viewer->ask("GET", "/articles/one");
    EXPECT_EQ(article["favorited"], viewer == &bob);
    EXPECT_EQ(article["author"]["following"], viewer == &bob);
  }
  EXPECT_EQ(bob.ask("DELETE", "/profiles/ann/follow")["following"], false);
  EXPECT_EQ(bob.ask("DELETE", "/articles/one/favorite")["favoritesCount"], 0);
  EXPECT_EQ(bob.refusal("POST", "/profiles/cy/follow"), "404 there is no such user");
}

TEST_F(Conduit, OnlyItsAuthorDeletesAComment) {
  ann.publish("One");
  ann.publish("Two");
  const json comment = bob.ask("POST", "/articles/one/comments", {{"comment", {{"body", "Nice"}}}});
  EXPECT_EQ(comment["author"]["username"], "bob");
  EXPECT_EQ(stranger.ask("GET", "/articles/one/comments"), json::array({comment}));
  const std::string ending = "/comments/" + comment["id"].dump();
  EXPECT_EQ(ann.call("DELETE", "/articles/one" + ending).status, 403);
  EXPECT_EQ(bob.call("DELETE", "/articles/two" + ending).status, 404);
  EXPECT_EQ(bob.call("DELETE", "/articles/one/comments/first").status, 422);
  EXPECT_EQ(bob.call("DELETE", "/articles/one" + ending).status, 204);
  EXPECT_THAT(stranger.ask("GET", "/articles/one/comments"), IsEmpty());
}

}  // namespace
