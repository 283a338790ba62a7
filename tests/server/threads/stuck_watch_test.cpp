#include "server/threads/stuck/stuck_watch.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>

#include "server/threads/dedicated_executor.hpp"
#include "server/threads/stuck/thread_stack.hpp"
#include "tests/server/threads/fixtures.hpp"
#include "tests/server/threads/virtual_time.hpp"

namespace reeve::threads {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

const int shop = 0;
const int blog = 0;

ThreadSnapshot busy_for(Duration age, const void* owner = &shop, const Executor* executor = nullptr) {
  return {.state = ThreadState::busy, .task = {.executor = executor, .owner = owner, .age = age}};
}

TEST(StuckRules, ATaskIsStuckFromTheMaximumTimeUnlessIgnored) {
  EXPECT_EQ(find_stuck_task(busy_for(599s), 600s, {}), nullptr);
  EXPECT_EQ(find_stuck_task({}, 0s, {}), nullptr);
  ThreadSnapshot thread = busy_for(600s);
  EXPECT_EQ(find_stuck_task(thread, 600s, {}), &thread.task);

  thread.task.ignores_stuck_threads = true;
  EXPECT_EQ(find_stuck_task(thread, 600s, {}), nullptr);
  EXPECT_FALSE(is_watched(thread));
  thread.nested.push_back({.age = 600s});
  EXPECT_EQ(find_stuck_task(thread, 600s, {}), &thread.nested.front());
}

TEST(StuckRules, ATriggersShorterTimeAppliesWithinItsScope) {
  const std::array<TriggerRule, 1> rules{{{.owner = &shop, .max_time = 30s, .count = 5}}};
  EXPECT_NE(find_stuck_task(busy_for(30s), 600s, rules), nullptr);
  EXPECT_EQ(find_stuck_task(busy_for(30s, &blog), 600s, rules), nullptr);
}

TEST(StuckRules, ATriggerCountsOnlyItsOwnScopeByItsOwnTime) {
  const ManualExecutor reports;
  const std::array threads{busy_for(40s, &shop, &reports), busy_for(50s), busy_for(700s, &blog)};
  EXPECT_TRUE(trips({.executor = &reports, .max_time = 40s}, threads, 600s));
  EXPECT_FALSE(trips({.executor = &reports, .max_time = 41s}, threads, 600s));
  EXPECT_TRUE(trips({.owner = &shop, .max_time = 40s, .count = 2}, threads, 600s));
  EXPECT_FALSE(trips({.owner = &shop, .max_time = 40s, .count = 3}, threads, 600s));
  EXPECT_TRUE(trips({.max_time = 40s, .count = 3}, threads, 600s));
  EXPECT_TRUE(trips({}, threads, 600s));
  EXPECT_FALSE(trips({.count = 2}, threads, 600s));
  EXPECT_FALSE(trips({.count = 0}, threads, 600s));
}

/// The value of `key` in the status file of the thread called `name`.
std::string kernel_status(const std::string& name, const std::string& key) {
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status{thread.path() / "status"};
    std::string line;
    if (!std::getline(status, line) || line != "Name:\t" + name) continue;
    while (std::getline(status, line)) {
      if (line.starts_with(key + ":\t")) return line.substr(key.size() + 2);
    }
  }
  return {};
}

class StuckWatchTest : public testing::Test {
 protected:
  bool logs_lines(std::size_t count) const {
    return eventually([&] { return log_.lines().size() >= count; });
  }
  bool shows(ThreadState state) const {
    return eventually([&] { return std::ranges::count(workers_.snapshot(), state, &ThreadSnapshot::state) == 1; });
  }

  CapturedLog log_;
  Workers workers_;
  ThreadFactory factory_{{.name_pattern = "worker-%t"}};
  DedicatedExecutor reports_{workers_, factory_, "reports", "shop", false};
  DedicatedExecutor daemons_{workers_, factory_, "daemons", "shop", true};
  StuckWatch watch_{workers_, {.max_time = 1h, .interval = 1ms}, log_.logger()};
};

TEST_F(StuckWatchTest, RaisesOneAlarmAndClearsIt) {
  HeldTask stuck;
  HeldTask daemon;
  ASSERT_EQ(reports_.submit(stuck), std::nullopt);
  ASSERT_EQ(daemons_.submit(daemon), std::nullopt);
  ASSERT_TRUE(stuck.started.wait() && daemon.started.wait());
  watch_.configure({.max_time = 1h, .interval = 1ms, .hogging_time = 0s});
  EXPECT_TRUE(shows(ThreadState::hogging));
  watch_.configure({.max_time = 0s, .interval = 1ms});
  EXPECT_TRUE(shows(ThreadState::stuck));

  Gate scanned_again;
  const StuckTrigger witness{watch_, {}, [&](bool) { scanned_again.open(); }};
  EXPECT_TRUE(scanned_again.wait());
  EXPECT_TRUE(stuck.finish() && logs_lines(2) && daemon.finish());
  EXPECT_THAT(log_.lines(), ElementsAre(AllOf(HasSubstr("'worker-1' is stuck"), HasSubstr("HeldTask::run"),
                                              HasSubstr("s in GET /held (application 'shop', work manager 'reports')")),
                                        HasSubstr("'worker-1' is no longer stuck")));
}

TEST_F(StuckWatchTest, ATriggerTripsAtItsCountAndClearsWithoutWaitingForTheNextScan) {
  Gate tripped;
  Gate cleared;
  const StuckTrigger trigger{watch_, {.executor = &reports_, .max_time = 0s, .count = 2}, [&](bool now_tripped) {
                               (now_tripped ? tripped : cleared).open();
                             }};
  HeldTask first;
  HeldTask second;
  ASSERT_EQ(reports_.submit(first), std::nullopt);
  EXPECT_TRUE(shows(ThreadState::stuck));
  EXPECT_FALSE(tripped.is_open());
  ASSERT_EQ(reports_.submit(second), std::nullopt);
  EXPECT_TRUE(tripped.wait());

  watch_.configure({.max_time = 1h, .interval = 1h});
  EXPECT_TRUE(first.finish() && cleared.wait());
  EXPECT_TRUE(second.finish());
}

TEST_F(StuckWatchTest, SleepsWhileNothingRunsAndWakesForTheNextTask) {
  watch_.configure({.max_time = 0s, .interval = 1us});
  const auto switches = [] { return kernel_status("stuck-watch", "voluntary_ctxt_switches"); };
  EXPECT_TRUE(eventually([&] {
    const std::string before = switches();
    Gate{}.wait(Clock::now() + 20ms);
    return kernel_status("stuck-watch", "State").starts_with('S') && switches() == before;
  }));

  HeldTask task;
  ASSERT_EQ(reports_.submit(task), std::nullopt);
  EXPECT_TRUE(logs_lines(1));
  EXPECT_TRUE(task.finish());
}

TEST(ThreadStack, NamesAStaticFunctionOfALibraryOpenedLaterAndLetsItsReadGoOn) {
  ASSERT_THAT(stack_of(::gettid()), Contains(HasSubstr("TestBody")));
  const std::unique_ptr<void, int (*)(void*)> library{::dlopen(REEVE_BLOCKING_MODULE, RTLD_NOW), ::dlclose};
  ASSERT_NE(library, nullptr);
  const auto block_on = reinterpret_cast<long (*)(int)>(::dlsym(library.get(), "block_on"));
  std::array<int, 2> pipe{};
  ASSERT_EQ(::pipe(pipe.data()), 0);

  Thread thread =
      ThreadFactory{{.name_pattern = "in-module"}}.start([&] { EXPECT_EQ(block_on(pipe[0]), 1 + 'x' + 1); });
  EXPECT_TRUE(eventually([] { return kernel_status("in-module", "State").starts_with('S'); }));
  const pid_t thread_id = std::stoi(kernel_status("in-module", "Pid"));
  const std::vector<std::string> stack = stack_of(thread_id);
  EXPECT_EQ(::write(pipe[1], "x", 1), 1);
  thread.join();
  for (const int fd : pipe) ::close(fd);

  EXPECT_THAT(stack, Contains(AllOf(HasSubstr("wait_for_the_database(int)"), HasSubstr("blocking_module.so+0x"))));
  EXPECT_THAT(stack, testing::Not(Contains(HasSubstr("answer_stack_question"))));
  EXPECT_THAT(stack_of(thread_id), testing::IsEmpty());
}

}  // namespace
}  // namespace reeve::threads
