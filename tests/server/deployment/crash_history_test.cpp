#include "server/daemon/crash_history.hpp"

#include <sys/wait.h>

#include <csignal>

#include "tests/server/deployment/fixture/in_process_server.hpp"
#include "tests/server/support/failures.hpp"

namespace reeve::daemon {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Key;
using ::testing::Pair;

class CrashHistoryTest : public ::testing::Test {
 protected:
  CrashHistoryTest() {
    for (const char* name : {"bad", "good"}) {
      create_directories(folder_.applications() / name);
      store_.commit({.name = name, .last_number = 1, .current = deployment::StoredVersion{.number = 1}});
    }
  }

  void crash(const std::string& message_id = {}) {
    const host::Crash record{.signal = SIGSEGV, .application = "bad", .version = 1, .message_id = message_id};
    history_.note({.exit = {.wait_status = SIGSEGV, .crash = record}, .time = now_});
  }

  bool die(int wait_status, std::vector<containers::ActiveVersion> active) {
    return history_.note({.exit = {.wait_status = wait_status}, .active = std::move(active), .time = now_});
  }

  bool is_started(const std::string& name) const { return store_.find(name).value().started; }

  const testing::TempFolder scratch_;
  const deployment::DomainFolder folder_ = deployment::make_domain(scratch_.path());
  const deployment::ApplicationStore store_{folder_.applications()};
  CrashHistory history_{folder_};
  TimePoint now_;
};

TEST_F(CrashHistoryTest, OnlyCrashesWithinTenMinutesAddUp) {
  for (int count = 0; count < 5; ++count) {
    now_ += 6min;
    crash();
  }
  EXPECT_TRUE(is_started("bad"));
  crash();
  EXPECT_FALSE(is_started("bad"));
}

TEST_F(CrashHistoryTest, AStopThatCannotBeWrittenIsPassedToTheNextServer) {
  crash();
  crash();
  {
    const testing::FullDisk full_disk;
    crash();
  }
  EXPECT_THAT(history_.previous_crash().not_to_start, ElementsAre(Pair("bad", HasSubstr("third time"))));
  crash();
  EXPECT_FALSE(is_started("bad"));
  EXPECT_THAT(history_.previous_crash().not_to_start, IsEmpty());
}

TEST_F(CrashHistoryTest, TheRedeliveriesOfOneMessageCountOnceButNotForEver) {
  for (int count = 0; count < 12; ++count) crash("ID:1");
  EXPECT_TRUE(is_started("bad"));
  crash("ID:1");
  EXPECT_FALSE(is_started("bad"));
}

TEST_F(CrashHistoryTest, ThreeDifferentMessagesCountThreeTimes) {
  for (const char* id : {"ID:1", "ID:2", "ID:3"}) crash(id);
  EXPECT_FALSE(is_started("bad"));
}

TEST_F(CrashHistoryTest, AnExitIsBlamedOnTheOnlyVersionThatWasRunning) {
  EXPECT_TRUE(die(W_EXITCODE(3, 0), {{"bad", 2, true}}));
  EXPECT_THAT(history_.previous_crash().not_to_deploy, ElementsAre(Key("bad")));
  EXPECT_TRUE(is_started("bad"));
  die(W_EXITCODE(3, 0), {{"bad", 1, true}});
  EXPECT_FALSE(is_started("bad"));
}

TEST_F(CrashHistoryTest, AKillStopsNobodyAndIsolatesWhoeverKeepsBeingSuspected) {
  EXPECT_FALSE(die(SIGKILL, {}));
  die(SIGKILL, {{"bad", 1}, {"good", 1}});
  die(SIGKILL, {{"bad", 1}});
  EXPECT_THAT(history_.previous_crash().to_isolate, IsEmpty());
  EXPECT_TRUE(die(SIGKILL, {{"bad", 1}, {"good", 1}}));
  EXPECT_THAT(history_.previous_crash().to_isolate, ElementsAre(Pair("bad", 1)));
  EXPECT_TRUE(is_started("bad") && is_started("good"));
}

TEST_F(CrashHistoryTest, ThePauseGrowsWhileServersDieYoung) {
  std::vector<Duration> pauses(9);
  std::ranges::generate(pauses, [&] { return history_.next_pause(1s); });
  EXPECT_THAT(pauses, ElementsAre(0ms, 250ms, 500ms, 1s, 2s, 4s, 8s, 10s, 10s));
  EXPECT_EQ(history_.next_pause(1min), 0ms);
  EXPECT_EQ(history_.next_pause(1s), 250ms);
  die(W_EXITCODE(3, 0), {{"bad", 1, true}});
  EXPECT_EQ(history_.next_pause(1s), 0ms);
}

}  // namespace
}  // namespace reeve::daemon
