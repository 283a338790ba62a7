#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <reeve/testing.hpp>

namespace {

using namespace std::chrono_literals;
using reeve::testing::App;
using reeve::testing::Client;
using reeve::testing::eventually;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// A file that is removed with the test.
class TemporaryFile {
 public:
  explicit TemporaryFile(const std::string& text, const std::string& name = "kit-test")
      : path(::testing::TempDir() + name + "-" + std::to_string(::getpid()) + ".xml") {
    std::ofstream{path} << text;
  }
  ~TemporaryFile() { std::filesystem::remove(path); }

  const std::string path;
};

TEST(App, SendsEachKindOfRequest) {
  App app;
  EXPECT_EQ(app.get("/echo?q=a b", {{"X-Note", "note:"}}).body, "note:a b|");
  EXPECT_EQ(app.put("/echo", std::string{"a\0b", 3}).body, std::string("|a\0b", 4));
  EXPECT_EQ(app.post("/echo").header("x-method"), "POST");
  EXPECT_EQ(app.patch("/echo", "change").body, "|change");
  EXPECT_EQ(app.del("/echo").header("X-Method"), "DELETE");
  EXPECT_EQ(app.head("/echo").body, "");
  EXPECT_THAT(app.post_form("/echo", {{"q", "a&b=ü"}}).body, ::testing::StartsWith("a&b=ü|"));
  EXPECT_EQ(app.get("/stream").body, "one\r\ntwo");
  EXPECT_EQ(app.follow(app.get("/moved")).body, "here|");
  EXPECT_EQ(app.get("/css/site.css").body, "body { margin: 0 }\n");
  EXPECT_EQ(app.get("/nothing").status, 404);
  EXPECT_EQ(app.post("/echo", std::string(17U << 20U, 'x')).status, 413);

  app.set_header("X-Note", "always");
  EXPECT_EQ(app.get("/echo").body, "always|");
  EXPECT_EQ(app.get("/echo", {{"x-note", "once"}}).body, "once|");
  EXPECT_THROW(app.get("/echo", {{"X-Note", "a\r\nX-Other: b"}}), reeve::Error);
  EXPECT_THROW(app.get("echo"), reeve::Error);
}

TEST(App, RunsRoutesBehindTheirFiltersAndTheAuthenticator) {
  App app;
  const reeve::testing::Response cover =
      app.post_multipart("/covers", {{"title", "Emma"}, {"cover", "\r\n--", "a.png"}});
  EXPECT_EQ(cover.body, "Emma: a.png, \r\n--");
  EXPECT_EQ(cover.header("X-Sign"), "quiet, please");
  EXPECT_EQ(app.get("/css/site.css", {{"X-Volume", "loud"}}).status, 403);
  EXPECT_EQ(app.get("/covers").status, 405);
  EXPECT_THAT(app.options("/covers").header("Allow"), HasSubstr("POST"));
  EXPECT_EQ(app.get("/staff", {{"Authorization", "Card 7"}}).body, "cleo in librarians");
}

TEST(App, KeepsASessionForEachClient) {
  App app;
  Client bob = app.client();
  app.get("/basket?book=Emma");
  EXPECT_EQ(bob.get("/basket?book=Kim").body, "Kim");
  EXPECT_EQ(app.get("/basket").body, "Emma");
  EXPECT_TRUE(app.cookies().get("JSESSIONID"));

  app.post("/leave");
  EXPECT_FALSE(app.cookies().get("JSESSIONID"));
  EXPECT_EQ(bob.get("/basket").body, "Kim");
}

TEST(App, ActsAsACallerWhomConstraintsAndWorkSee) {
  App app;
  EXPECT_EQ(app.get("/staff").status, 401);
  app.act_as("bob", {"readers"});
  EXPECT_EQ(app.get("/staff").status, 403);
  app.act_as("ann", {"librarians", "readers"}, "acme");
  EXPECT_EQ(app.get("/staff").body, "ann in librarians in readers of acme");
  EXPECT_EQ(app.client().get("/staff").status, 401);
  app.act_anonymously();
  EXPECT_EQ(app.get("/staff").status, 401);
}

TEST(App, RunsWorkThatOutlivesItsRequest) {
  App app;
  app.post("/later");
  EXPECT_TRUE(eventually([&] { return app.log().find("the shelves are dusted") != std::string::npos; }));
  EXPECT_EQ(app.call("library/Fines", "for", "3"), "30 cents");
  EXPECT_THROW(app.call("library/Fees", "for"), reeve::NotFound);
}

TEST(App, SharesTheDatabaseWithTheApplication) {
  App app{{.data_sources = {"jdbc/loans"}}};
  EXPECT_EQ(app.database().execute("INSERT INTO books (id, title) VALUES (?, ?)", 7, "Emma").changed(), 1);
  EXPECT_EQ(app.get("/books/7").body, "Emma");
  EXPECT_FALSE(std::filesystem::exists(app.domain() + "/data"));
  try {
    app.database("jdbc/orders").execute("INSERT INTO books (title) VALUES ('Emma')");
    ADD_FAILURE() << "the title is there twice";
  } catch (const reeve::DatabaseError& error) {
    EXPECT_EQ(error.sql_state(), "23505");
  }

  app.database("jdbc/loans").execute("CREATE TABLE loans (book); INSERT INTO loans VALUES (7), (8)");
  EXPECT_EQ(app.get("/loans").body, "2");
  EXPECT_THROW(app.database("jdbc/none").execute("SELECT 1"), reeve::NotFound);
}

TEST(App, FeedsAMessageDrivenBean) {
  App app;
  app.send("jms/orders", "Emma", {{"shelf", "A"}});
  app.send("jms/orders", "Kim");
  app.wait_until_empty("jms/orders");
  const reeve::Rows books = app.database().execute("SELECT title, shelf FROM books ORDER BY title");
  ASSERT_EQ(books.size(), 2U);
  EXPECT_EQ(books[0]["shelf"].as_string(), "A");
  EXPECT_TRUE(books[1]["shelf"].is_null());
  EXPECT_THROW(app.send("jms/none", ""), reeve::NotFound);
}

TEST(App, ReceivesOneMessageAtATimeFromQueuesAndTopics) {
  App app{{.queues = {"jms/mail"}, .topics = {"jms/news"}}};
  for (const std::string destination : {"jms/mail", "jms/news"}) {
    for (const char* body : {"first", "second"}) app.post("/announce?to=" + destination, body);
    EXPECT_EQ(app.receive(destination).value().body(), "first");
    const reeve::Message second = app.receive(destination, 0ms).value();
    EXPECT_EQ(second.body(), "second");
    EXPECT_EQ(second.property("from"), "library");
    EXPECT_EQ(second.delivery_count(), 1);
    EXPECT_FALSE(app.receive(destination, 1ms));
  }

  app.send("jms/mail", "unread");
  EXPECT_THAT([&] { app.wait_until_empty("jms/mail", 1ms); }, ThrowsMessage<reeve::Error>(HasSubstr("has 1 message")));
  app.send("jms/news", "only the test subscribes");
  app.wait_until_empty("jms/news", 0ms);
}

TEST(App, TakesAConfigurationButNotItsPorts) {
  const TemporaryFile config{R"(<domain>
      <server><name>a</name><listen-port>1</listen-port><administration><listen-port>2</listen-port></administration></server>
      <self-tuning><work-manager><name>reports</name></work-manager></self-tuning>
    </domain>)"};
  App app{{.config = config.path}};
  EXPECT_GT(app.port(), 1023);
  EXPECT_THAT(app.log(), ::testing::Not(HasSubstr("admin port")));
  EXPECT_TRUE(app.database().execute("SELECT * FROM books").empty());
  EXPECT_FALSE(std::filesystem::exists(app.domain() + "/data"));
}

TEST(App, KeepsOutOfTheClusterThatItsConfigurationNames) {
  const App no_broker;
  const TemporaryFile queues{R"(<weblogic-jms><uniform-distributed-queue name="Shared"/></weblogic-jms>)", "kit-jms"};
  const TemporaryFile config{
      "<domain><cluster><name>c</name><nats-url>nats://127.0.0.1:" + std::to_string(no_broker.port()) +
      "</nats-url></cluster><server><name>a</name><cluster>c</cluster></server>"
      "<jms-system-resource><name>Queues</name><target>c</target><descriptor-file-name>" +
      std::filesystem::path{queues.path}.filename().string() +
      "</descriptor-file-name></jms-system-resource></domain>"};
  const App app{{.config = config.path, .queues = {"jms/orders"}}};
  app.send("Shared", "a hat");
  EXPECT_EQ(app.receive("Shared").value().body(), "a hat");
}

TEST(App, RunsInAProcessOfItsOwnUnderAPlan) {
  const TemporaryFile plan{R"(<deployment-plan>
      <variable-definition><variable><name>limit</name><value>8g</value></variable></variable-definition>
      <module-override><module-name>library</module-name><module-descriptor>
        <root-element>weblogic-web-app</root-element>
        <variable-assignment><name>limit</name><xpath>/weblogic-web-app/isolation/memory-limit</xpath></variable-assignment>
      </module-descriptor></module-override>
    </deployment-plan>)"};
  App app{{.plan = plan.path}};
  app.act_as("ann", {"librarians"});
  EXPECT_EQ(app.get("/staff").body, "ann in librarians");
  EXPECT_GE(app.get("/crash").status, 500);  // in the server's process, this would throw
}

TEST(App, SaysWhyItCannotStart) {
  EXPECT_THAT([] { App({.environment = {{"OPENING", "closed"}}}); },
              ThrowsMessage<reeve::Error>(HasSubstr("the library is closed")));
  EXPECT_THAT([] { App{"/nowhere/shop"}; }, ThrowsMessage<reeve::Error>(HasSubstr("there is no '/nowhere/shop'")));
  const TemporaryFile config{"<domain><server><listen-port>x</listen-port></server></domain>"};
  EXPECT_THAT([&] { App({.config = config.path}); }, ThrowsMessage<reeve::Error>(HasSubstr(".xml:1:")));
}

TEST(App, ReportsACrashWithItsStack) {
  App app;
  EXPECT_THAT([&] { app.get("/crash"); },
              ThrowsMessage<reeve::Error>(::testing::AllOf(HasSubstr("SIGABRT"), HasSubstr("GET /library/crash"))));
  EXPECT_THROW(app.stop(), reeve::Error);
  EXPECT_FALSE(std::filesystem::exists(app.domain()));

  const App crashing_at_stop{{.environment = {{"OPENING", "for ever"}}}};
  EXPECT_THROW(crashing_at_stop.stop(), reeve::Error);
}

TEST(App, GivesUpOnAHandlerThatHangs) {
  App app{{.timeout = 50ms}};
  EXPECT_THAT([&] { app.get("/hang"); }, ThrowsMessage<reeve::Error>(HasSubstr("GET /library/hang")));
}

TEST(App, SeveralRunAtOnceAndShareNothing) {
  const auto shelve = [](const std::string& title) {
    App app;
    app.send("jms/orders", title);
    app.wait_until_empty("jms/orders");
    const std::string first = app.get("/books/1").body;
    app.stop();
    return std::filesystem::exists(app.domain()) ? "its files are left" : first;
  };
  std::vector<std::future<std::string>> results;
  for (const char* title : {"0", "1", "2"}) results.push_back(std::async(std::launch::async, shelve, title));
  for (std::size_t index = 0; index < results.size(); ++index) EXPECT_EQ(results[index].get(), std::to_string(index));
}

TEST(App, LeavesNothingBehindWhenTheTestIsKilled) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), 0);
  const pid_t test = ::fork();
  if (test == 0) {
    ::setpgid(0, 0);
    const App app;
    reeve::testing::channel::send_frame(ends[1], app.domain());
    ::kill(-::getpid(), SIGKILL);
  }
  ::close(ends[1]);
  const std::string domain = reeve::testing::channel::receive_frame(ends[0]).value();
  ::close(ends[0]);
  ::waitpid(test, nullptr, 0);

  EXPECT_TRUE(eventually([&] { return !std::filesystem::exists(domain); }, 60s));
}

}  // namespace
