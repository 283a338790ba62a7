#include "server/threads/workers.hpp"

#include <limits>
#include <system_error>

#include "server/threads/dedicated_executor.hpp"
#include "server/threads/submit_function.hpp"
#include "tests/server/threads/fixtures.hpp"
#include "tests/server/threads/virtual_time.hpp"

namespace reeve::threads {
namespace {

using testing::ElementsAre;

std::shared_ptr<const void> library_that_closes_with(const std::function<void()>& close) {
  return std::shared_ptr<int>(new int, [close](const int* library) {
    close();
    delete library;
  });
}

class WorkersTest : public testing::Test {
 protected:
  ThreadFactory factory_{{.group = "test", .name_pattern = "test-%t"}};
  Workers workers_;
};

TEST_F(WorkersTest, AnUnparkThatComesFirstIsKeptOnce) {
  workers_.spawn(factory_, [](Worker& worker) {
    EXPECT_EQ(Worker::current(), &worker);
    worker.unpark();
    EXPECT_TRUE(worker.park());
    EXPECT_FALSE(worker.park(Clock::now()));
  });
  EXPECT_EQ(Worker::current(), nullptr);
}

TEST_F(WorkersTest, APinIsDroppedAfterThePerThreadDestructors) {
  struct PerThread {
    ~PerThread() { *destroyed = true; }
    bool* destroyed;
  };
  bool destroyed = false;
  bool closed = false;
  Gate pinned;
  auto library = library_that_closes_with([&] {
    EXPECT_TRUE(destroyed);
    closed = true;
  });
  const void* identity = library.get();
  workers_.spawn(factory_, [&](Worker& worker) {
    worker.pin(library);
    worker.pin(library);
    thread_local const PerThread per_thread{&destroyed};
    pinned.open();
    while (!worker.must_retire()) worker.park();
  });
  ASSERT_TRUE(pinned.wait());
  library.reset();
  EXPECT_EQ(workers_.count_holders(identity), 1U);

  workers_.retire_holders(identity);
  ASSERT_TRUE(workers_.wait_until_empty(hang_guard()));
  EXPECT_TRUE(closed);
}

TEST_F(WorkersTest, OnlyHoldersRetire) {
  const auto other = library_that_closes_with([] {});
  workers_.spawn(factory_, [&](Worker& worker) {
    worker.pin(library_that_closes_with([] {}));
    workers_.retire_holders(other.get());
    EXPECT_FALSE(worker.must_retire());
  });
  ASSERT_TRUE(workers_.wait_until_empty(hang_guard()));
}

TEST_F(WorkersTest, ALibraryThatHangsWhileClosingDoesNotKeepAnotherLoaded) {
  Gate hanging;
  Gate closed;
  workers_.spawn(factory_, [&](Worker& worker) {
    worker.pin(library_that_closes_with([&] {
      hanging.open();
      EXPECT_TRUE(closed.wait());
    }));
  });
  ASSERT_TRUE(hanging.wait());
  workers_.spawn(factory_, [&](Worker& worker) { worker.pin(library_that_closes_with([&] { closed.open(); })); });
  ASSERT_TRUE(workers_.wait_until_empty(hang_guard()));
}

TEST_F(WorkersTest, ASnapshotShowsTheTaskAndWhatItRunsItself) {
  ManualExecutor outer_executor{"outer"};
  ManualExecutor inner_executor{"inner"};
  HeldTask outer;
  HeldTask inner;
  outer.body = [&] {
    Worker::current()->run(inner_executor, inner, TimePoint{4s});
    EXPECT_EQ(CallScope::current_work_manager(), "outer");
  };
  inner.body = [] { EXPECT_EQ(CallScope::current_work_manager(), "inner"); };
  workers_.spawn(factory_, [&](Worker& worker) { worker.run(outer_executor, outer, TimePoint{1s}); });
  ASSERT_TRUE(inner.started.wait());

  const ThreadSnapshot thread = workers_.snapshot(TimePoint{10s}).at(0);
  inner.release.open();
  outer.release.open();
  ASSERT_TRUE(workers_.wait_until_empty(hang_guard()));
  EXPECT_EQ(thread.name, "test-1");
  EXPECT_EQ(thread.pool, "test");
  EXPECT_EQ(thread.state, ThreadState::busy);
  EXPECT_EQ(thread.task.application, "shop");
  EXPECT_EQ(thread.task.work_manager, "outer");
  EXPECT_EQ(thread.task.request, "GET /held");
  EXPECT_EQ(thread.task.age, 9s);
  EXPECT_EQ(thread.nested.at(0).age, 6s);
}

TEST_F(WorkersTest, AThreadThatCannotStartLeavesNoTrace) {
  ThreadFactory impossible{{.stack_size = std::numeric_limits<std::size_t>::max() / 4}};
  EXPECT_THROW(workers_.spawn(impossible, [](Worker&) {}), std::system_error);
  EXPECT_EQ(workers_.size(), 0U);
}

TEST_F(WorkersTest, DedicatedTasksEachGetAThreadThatEndsWithThem) {
  DedicatedExecutor daemons{workers_, factory_, "daemons", "shop", true};
  HeldTask first;
  HeldTask second;
  ASSERT_EQ(daemons.submit(first), std::nullopt);
  ASSERT_EQ(daemons.submit(second), std::nullopt);
  ASSERT_TRUE(first.started.wait() && second.started.wait());
  EXPECT_EQ(daemons.counters().executing, 2U);

  daemons.close();
  HeldTask late;
  EXPECT_EQ(daemons.submit(late), Refusal::stopped);
  ASSERT_TRUE(first.finish() && second.finish());
  EXPECT_EQ(daemons.counters().completed, 2U);
  EXPECT_TRUE(workers_.wait_until_empty(hang_guard()));
}

TEST(SubmitFunction, RunsOrReportsExactlyOnce) {
  const auto executor = std::make_shared<ManualExecutor>();
  const CapturedLog log;
  std::vector<std::string> heard;
  const auto run = [&] { heard.emplace_back("ran"); };
  const auto refused = [&](Refusal refusal) { heard.emplace_back(scheduler::name_of(refusal)); };

  EXPECT_TRUE(submit_function(executor, log.logger(), "copying", run, refused));
  EXPECT_TRUE(submit_function(executor, log.logger(), "saving", [] { throw std::runtime_error("no room"); }));
  executor->run_all();
  EXPECT_TRUE(submit_function(executor, log.logger(), "copying", run, refused));
  executor->close();
  EXPECT_FALSE(submit_function(executor, log.logger(), "sweeping", run));

  EXPECT_THAT(heard, ElementsAre("ran", "stopped"));
  EXPECT_THAT(log.lines(), ElementsAre("saving failed: no room", testing::StartsWith("sweeping was not done")));
}

TEST(SubmitFunction, KeepsItsExecutorUntilTheTaskHasEnded) {
  const auto executor = std::make_shared<ManualExecutor>();
  submit_function(executor, {}, "copying", [] {});
  EXPECT_EQ(executor.use_count(), 2);
  executor->run_all();
  EXPECT_EQ(executor.use_count(), 1);
}

}  // namespace
}  // namespace reeve::threads
