#include "server/logging/logging.hpp"

#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <sstream>
#include <thread>

#include <gmock/gmock.h>

#include "server/logging/log_sink.hpp"
#include "server/support/log_patience.hpp"
#include "server/support/unique_fd.hpp"

namespace reeve {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;
using DestinationKind = LogDestination::Kind;

class LoggingTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "logging-XXXXXX";
    ASSERT_NE(::mkdtemp(name.data()), nullptr);
    folder_ = name;
  }

  void TearDown() override {
    EXPECT_TRUE(logging_.flush(30s));
    std::filesystem::remove_all(folder_);
  }

  LogHandlerSettings file(const std::string& name, LogLevel level = LogLevel::trace) const {
    return {name, level, "%s%n", {.kind = DestinationKind::file, .path = folder_ / name}};
  }

  static LogSettings only(const LogHandlerSettings& handler) {
    return {.root_handlers = {handler.name}, .handlers = {handler}};
  }

  /// The file "pipe" is a disk that stalls until it is read.
  LogSettings stalled_behind_async(LogOverflow overflow) const {
    EXPECT_EQ(::mkfifo((folder_ / "pipe").c_str(), 0600), 0);
    return {.root_handlers = {"async"},
            .handlers = {file("pipe")},
            .async_handlers = {{"async", LogLevel::trace, 2, overflow, {"pipe"}}}};
  }

  std::string read(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream{folder_ / name}.rdbuf();
    return text.str();
  }

  std::string contents(const std::string& name) {
    EXPECT_TRUE(logging_.flush(30s));
    return read(name);
  }

  /// Ends the stall and the handler, and returns all that it wrote.
  std::string drain_pipe(std::jthread logger = {}) {
    const std::jthread closer{[&] {
      if (logger.joinable()) logger.join();
      logging_.configure({});
    }};
    return read("pipe");
  }

  std::filesystem::path folder_;
  Logging logging_;
};

TEST_F(LoggingTest, TheDefaultIsTheConsoleAndServerLog) {
  testing::internal::CaptureStdout();
  logging_.configure(default_log_settings(folder_ / "logs"));
  logging_.logger("reeve.http").info("listening on {}", 7001);
  logging_.logger("reeve.http").debug("hidden");
  const std::string text = contents("logs/server.log");
  EXPECT_EQ(testing::internal::GetCapturedStdout(), text);
  EXPECT_THAT(text, testing::EndsWith(" INFO  [reeve.http] (main) listening on 7001\n"));
}

TEST_F(LoggingTest, CategoriesInheritLevelsAndHandlersAlongTheirDots) {
  logging_.configure(
      {.root_handlers = {"all", "errors"},
       .categories = {{"app", LogLevel::debug}, {"app.shop", {}, {"shop"}}, {"app.blog", {}, {"shop"}, false}},
       .handlers = {file("all"), file("errors", LogLevel::error), file("shop")}});
  logging_.logger("app.shop.cart").debug("cart");
  logging_.logger("app.shopping").debug("shopping");
  logging_.logger("app.blog").error("blog");
  logging_.logger("apple").debug("apple");
  logging_.logger("reeve").error("server");
  EXPECT_EQ(contents("all"), "cart\nshopping\nserver\n");
  EXPECT_EQ(contents("shop"), "cart\nblog\n");
  EXPECT_EQ(contents("errors"), "server\n");
}

TEST_F(LoggingTest, ASubcategoryHasItsOwnLevelAndNeedsNoLoggerOfItsOwn) {
  LogSettings settings = only(file("log"));
  settings.handlers[0].pattern = "%c %s%n";
  settings.categories = {{"app.shop.mail", LogLevel::debug}};
  // The subsystem is gone, so these lines cannot have asked it for a logger.
  Logger shop = Logging{settings}.logger("app.shop");
  shop.write_under("mail.smtp", LogLevel::debug, "one");
  shop.write_under("cart", LogLevel::debug, "hidden");
  shop.write_under("cart", LogLevel::info, "two");
  shop = {};
  EXPECT_EQ(read("log"), "app.shop.mail.smtp one\napp.shop.cart two\n");
}

TEST_F(LoggingTest, AVeryLongMessageIsCut) {
  logging_.configure(only(file("log")));
  const std::string most(std::size_t{1} << 20U, 'x');
  logging_.logger("reeve").write(LogLevel::info, most + "12345");
  EXPECT_TRUE(contents("log") == most + " [and 5 more bytes]\n");
}

TEST_F(LoggingTest, OnAStalledDiskAFloodLosesOnlyItsOwnLines) {
  ASSERT_EQ(::mkfifo((folder_ / "pipe").c_str(), 0600), 0);
  logging_.configure(only(file("pipe")));
  const Logger bad = logging_.logger("app.bad", std::make_shared<const accounts::Owner>(accounts::Owner{"bad", 1}));
  const Logger good = logging_.logger("app.good", std::make_shared<const accounts::Owner>(accounts::Owner{"good", 1}));
  while (logging_.statement().accounts.empty() || logging_.statement().accounts[0].refused == 0) {
    bad.write(LogLevel::info, std::string(4096, 'x'));
  }
  for (int line = 0; line < 100; ++line) {
    good.write(LogLevel::error, "!");
    bad.write(LogLevel::info, std::string(4096, 'x'));
  }
  const std::string text = drain_pipe();
  EXPECT_EQ(std::ranges::count(text, '!'), 100);
  EXPECT_TRUE(text.ends_with(" of application 'bad'\n"));
}

TEST_F(LoggingTest, ANamedPipeHasAWriterThroughoutAReopening) {
  const std::filesystem::path pipe = folder_ / "pipe";
  ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
  const UniqueFd reader{::open(pipe.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  logging_.configure(only(file("pipe")));
  ASSERT_TRUE(logging_.flush(30s));
  const UniqueFd events{::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  ASSERT_GE(::inotify_add_watch(events.get(), pipe.c_str(), IN_OPEN | IN_CLOSE_WRITE), 0);

  logging_.reopen();
  ASSERT_TRUE(logging_.flush(30s));

  for (const std::uint32_t expected : {IN_OPEN, IN_CLOSE_WRITE}) {
    inotify_event event{};
    ASSERT_GT(::read(events.get(), &event, sizeof event), 0);
    EXPECT_EQ(event.mask, expected);
  }
}

TEST_F(LoggingTest, LoggersFollowANewConfiguration) {
  const Logger log = logging_.logger("reeve");
  logging_.configure(only(file("first")));
  log.info("one");
  LogSettings next = only(file("second"));
  next.root_level = LogLevel::debug;
  logging_.configure(next);
  log.debug("two");
  EXPECT_EQ(contents("first"), "one\n");
  EXPECT_EQ(contents("second"), "two\n");
}

TEST_F(LoggingTest, ABadConfigurationNamesItsCauseAndChangesNothing) {
  logging_.configure(only(file("log")));
  const auto refuses = [&](const std::string& cause, const std::function<void(LogSettings&)>& spoil) {
    LogSettings settings = only(file("new"));
    spoil(settings);
    EXPECT_THAT([&] { logging_.configure(settings); }, ThrowsMessage<std::runtime_error>(HasSubstr(cause)));
  };
  refuses("'FILE', which is not declared", [](LogSettings& bad) { bad.root_handlers = {"FILE"}; });
  refuses("'new' is declared twice", [&](LogSettings& bad) { bad.handlers.push_back(file("new")); });
  refuses("handler 'new': bad token '%q'", [](LogSettings& bad) { bad.handlers[0].pattern = "%q"; });
  refuses("Not a directory", [&](LogSettings& bad) { bad.handlers[0].destination.path = "/dev/null/log"; });
  refuses("is a folder", [&](LogSettings& bad) { bad.handlers[0].destination.path = folder_; });
  refuses("its own subhandler", [](LogSettings& bad) { bad.async_handlers = {{.name = "a", .subhandlers = {"a"}}}; });
  refuses("a minute or more", [&](LogSettings& bad) {
    bad.handlers[0].destination = {.kind = DestinationKind::periodic_file, .path = folder_ / "new", .suffix = ".ss"};
  });
  refuses("the same file", [](LogSettings& bad) {
    bad.handlers.push_back({.name = "twin", .destination = bad.handlers[0].destination});
    bad.handlers[1].destination.append = false;
  });

  logging_.logger("reeve").info("still here");
  EXPECT_EQ(contents("log"), "still here\n");
  EXPECT_FALSE(std::filesystem::exists(folder_ / "new"));
}

TEST_F(LoggingTest, WithoutAppendAFileIsEmptiedOnlyWhenFirstOpened) {
  std::ofstream{folder_ / "log"} << "old\n";
  LogHandlerSettings handler = file("log");
  handler.destination.append = false;
  for (const char* line : {"one", "two"}) {
    logging_.configure(only(handler));
    logging_.logger("reeve").write(LogLevel::info, line);
    EXPECT_TRUE(logging_.flush(30s));
  }
  EXPECT_EQ(contents("log"), "one\ntwo\n");
}

TEST_F(LoggingTest, RotatesBySize) {
  LogHandlerSettings handler = file("size.log");
  handler.destination.kind = DestinationKind::size_rotating_file;
  handler.destination.rotate_size = 4;
  handler.destination.max_backups = 2;
  logging_.configure(only(handler));
  for (int line = 1; line <= 7; ++line) logging_.logger("reeve").info("{}", line);
  EXPECT_EQ(contents("size.log"), "7\n");
  EXPECT_EQ(contents("size.1.log"), "5\n6\n");
  EXPECT_EQ(contents("size.2.log"), "3\n4\n");
  EXPECT_FALSE(std::filesystem::exists(folder_ / "size.3.log"));
}

TEST_F(LoggingTest, RollsOverByPeriodEvenAcrossARestart) {
  const LogDestination destination{
      .kind = DestinationKind::periodic_file, .path = folder_ / "log", .suffix = ".yyyy-MM"};
  const std::chrono::sys_seconds march = std::chrono::sys_days{2020y / 3 / 10};
  {
    LogSink sink{destination};
    sink.write(march, "early\n");
    sink.write(march + 24h, "late\n");
    sink.write(march + 31 * 24h, "april\n");
  }
  EXPECT_EQ(read("log.2020-03"), "early\nlate\n");

  std::filesystem::last_write_time(destination.path, std::chrono::file_clock::from_sys(march + 31 * 24h));
  LogSink{destination}.write(march + 62 * 24h, "may\n");
  EXPECT_EQ(read("log.2020-04"), "april\n");
  EXPECT_EQ(read("log"), "may\n");
}

TEST_F(LoggingTest, AFullDiskIsReportedOnceAndRecovers) {
  std::filesystem::create_symlink("/dev/full", folder_ / "log");
  logging_.configure(only(file("log")));
  const Logger log = logging_.logger("reeve");
  testing::internal::CaptureStderr();
  for (int count = 0; count < 3; ++count) {
    log.info("lost");
    EXPECT_TRUE(logging_.flush(30s));
  }
  const std::string report = testing::internal::GetCapturedStderr();
  EXPECT_THAT(report, HasSubstr("No space left"));
  EXPECT_EQ(std::ranges::count(report, '\n'), 1);

  std::filesystem::remove(folder_ / "log");
  log.info("back");
  EXPECT_EQ(contents("log"), "\nback\nup to 3 lines were lost: the log could not be written\n");
}

TEST_F(LoggingTest, AnAsyncHandlerThatDiscardsCountsWhatItDrops) {
  logging_.configure(stalled_behind_async(LogOverflow::discard));
  for (int line = 0; line < 10; ++line) logging_.logger("reeve").info("{}", line);
  EXPECT_FALSE(logging_.flush(0s));
  EXPECT_THAT(drain_pipe(), testing::AllOf(testing::StartsWith("0\n1\n"), HasSubstr("lost")));
}

TEST_F(LoggingTest, AnAsyncHandlerThatBlocksLosesNothingAndNeverBlocksAnEventThread) {
  logging_.configure(stalled_behind_async(LogOverflow::block));
  const Logger log = logging_.logger("reeve");
  std::jthread{[&] {
    may_wait_for_log = false;
    for (int line = 0; line < 5; ++line) log.info("{}", line);
  }}.join();
  std::jthread application{[&] {
    for (int line = 5; line < 10; ++line) log.info("{}", line);
  }};
  EXPECT_EQ(drain_pipe(std::move(application)), "0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n");
}

TEST_F(LoggingTest, AFileLoggerWritesBareLinesAndIsReopenedByAReload) {
  logging_.configure(only(file("log")));
  EXPECT_THROW(logging_.file_logger(folder_ / "log"), std::runtime_error);
  const Logger access = logging_.file_logger(folder_ / "access");
  access.info("GET /one");
  EXPECT_EQ(contents("access"), "GET /one\n");

  std::filesystem::rename(folder_ / "access", folder_ / "rotated");
  logging_.configure(only(file("log")));
  access.info("GET /two");
  EXPECT_EQ(contents("access"), "GET /two\n");
  EXPECT_EQ(contents("log"), "");
}

TEST_F(LoggingTest, NoLineIsLostWhileTheConfigurationChanges) {
  constexpr int lines = 5000;
  logging_.configure(only(file("log")));
  std::jthread writer{[log = logging_.logger("reeve")] {
    for (int line = 0; line < lines; ++line) log.info("line");
  }};
  for (int round = 0; round < 50; ++round) logging_.configure(only(file("log")));
  writer.join();
  EXPECT_EQ(std::ranges::count(contents("log"), '\n'), lines);
}

}  // namespace
}  // namespace reeve
