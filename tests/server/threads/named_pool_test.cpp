#include "server/threads/named/named_pool.hpp"

#include <deque>
#include <limits>

#include "server/io/event_pool.hpp"
#include "server/threads/submit_function.hpp"
#include "tests/server/threads/fixtures.hpp"

namespace reeve::threads {
namespace {

using testing::ElementsAre;

class NamedPoolTest : public testing::Test {
 protected:
  void TearDown() override {
    for (HeldTask& task : tasks_) task.release.open();
    pool_.reset();
    EXPECT_TRUE(workers_.wait_until_empty(hang_guard()));
  }

  void configure(const NamedPoolSettings& settings) { pool_->configure(settings); }
  NamedPoolStatus status() const { return pool_->status(); }
  HeldTask& task() { return tasks_.emplace_back(); }

  HeldTask& admit(Executor& executor, const std::function<void()>& body = {}) {
    HeldTask& admitted = task();
    admitted.body = body;
    EXPECT_EQ(executor.submit(admitted), std::nullopt);
    return admitted;
  }
  HeldTask& admit() { return admit(*shop_); }

  bool comes_to_threads(std::size_t count) const {
    return eventually([&] { return status().current_thread_count == count; });
  }
  bool comes_to_blocked(std::size_t count) const {
    return eventually([&] { return status().blocked_count == count; });
  }

  static constexpr NamedPoolSettings one_and_one{.max_threads = 1, .queue_length = 1};
  static constexpr NamedPoolSettings blocking_one_and_one{.max_threads = 1, .queue_length = 1, .blocking = true};

  Workers workers_;
  std::deque<HeldTask> tasks_;
  std::unique_ptr<NamedPool> pool_ = std::make_unique<NamedPool>(workers_, "batch", one_and_one);
  std::shared_ptr<PoolExecutor> shop_ = pool_->open_executor({"shop"});
  std::shared_ptr<PoolExecutor> blog_ = pool_->open_executor({"blog"});
};

TEST_F(NamedPoolTest, GrowsPastItsCoreOnlyWhenTheQueueIsFull) {
  blog_.reset();
  configure({.max_threads = 8, .core_threads = 2, .queue_length = 10});
  for (std::size_t number = 1; number <= 18; ++number) {
    HeldTask& held = admit();
    const bool runs = number <= 2 || number > 12;
    ASSERT_TRUE(!runs || held.started.wait()) << number;
    EXPECT_EQ(status().current_thread_count, number <= 12 ? std::min<std::size_t>(number, 2) : number - 10);
    EXPECT_EQ(status().queue_size, std::clamp<std::size_t>(number, 2, 12) - 2);
  }
  EXPECT_FALSE(tasks_[2].started.is_open());
  EXPECT_EQ(shop_->submit(task()), Refusal::pool_full);

  for (std::size_t index = 0; index < 18; ++index) ASSERT_TRUE(tasks_[index].finish());
  EXPECT_EQ(tasks_[0].thread, "batch-threads - 1");
  EXPECT_EQ(status().rejected_count, 1U);
  EXPECT_EQ(status().largest_thread_count, 8U);
  EXPECT_EQ(status().task_count, 18U);
  EXPECT_EQ(status().completed_task_count, 18U);
  EXPECT_EQ(shop_->counters().completed, 18U);
  EXPECT_EQ(shop_->counters().rejected, 1U);
}

TEST_F(NamedPoolTest, KeepsThreadsAndPlacesInItsQueueForOtherApplications) {
  configure({.max_threads = 10, .queue_length = 10});
  for (int count = 0; count < 10; ++count) admit();
  EXPECT_EQ(shop_->counters().executing, 9U);
  EXPECT_EQ(shop_->why().limit, PoolLimit::reserve);
  for (int count = 0; count < 8; ++count) admit();
  EXPECT_EQ(shop_->refusal_now(task()), Refusal::pool_full);
  EXPECT_EQ(shop_->submit(task()), Refusal::pool_full);
  EXPECT_EQ(shop_->counters().rejected, 2U);
  EXPECT_GT(shop_->counters().oldest_wait, Duration::zero());

  EXPECT_EQ(blog_->why().limit, PoolLimit::none);
  HeldTask& running = admit(*blog_);
  HeldTask& queued = admit(*blog_);
  EXPECT_TRUE(running.finish() && queued.finish());
  EXPECT_EQ(pool_->statements().at(1).used, 9U);

  blog_.reset();
  EXPECT_TRUE(eventually([&] { return shop_->counters().executing == 10; }));
}

TEST_F(NamedPoolTest, ServesApplicationsInTurn) {
  configure({.kind = PoolKind::unbounded, .max_threads = 1});
  std::string order;
  HeldTask& first = admit();
  for (int count = 0; count < 4; ++count) admit(*shop_, [&] { order += 's'; }).release.open();
  for (int count = 0; count < 2; ++count) admit(*blog_, [&] { order += 'b'; }).release.open();
  first.release.open();
  for (HeldTask& held : tasks_) ASSERT_TRUE(held.ended.wait());
  EXPECT_EQ(order, "sbsbss");
}

TEST_F(NamedPoolTest, GrowsForAnApplicationThatFindsTheCoreThreadsTakenByAnother) {
  configure({.max_threads = 4, .core_threads = 1, .queue_length = 5});
  admit();
  EXPECT_TRUE(admit(*blog_).finish());
}

TEST_F(NamedPoolTest, ReplacesThreadsThatHangInAClosedExecutor) {
  HeldTask& hung = admit();
  const auto mended = pool_->open_executor({"shop", 2});
  HeldTask& queued = admit(*mended);
  shop_->close();
  EXPECT_TRUE(queued.finish());
  EXPECT_EQ(status().active_count, 1U);
  EXPECT_TRUE(hung.finish());
  EXPECT_TRUE(comes_to_threads(1));
}

TEST_F(NamedPoolTest, AVersionWhoseThreadsAllBlockInSubmitGoesOn) {
  configure({.kind = PoolKind::queueless, .max_threads = 10, .blocking = true});
  ASSERT_TRUE(admit(*blog_).started.wait());
  std::vector<HeldTask*> inner(9);
  for (HeldTask*& each : inner) (each = &task())->release.open();
  Gate all_run;
  for (HeldTask* each : inner) {
    admit(*shop_, [&, each] {
      all_run.pass();
      EXPECT_EQ(shop_->submit(*each, WhenFull::block), std::nullopt);
    }).release.open();
  }
  all_run.open();
  for (HeldTask* each : inner) EXPECT_TRUE(each->ended.wait());
}

TEST_F(NamedPoolTest, HandsOffWhatItTurnsAwayAndCountsItAsRejected) {
  NamedPool overflow{workers_, "overflow", one_and_one};
  const auto executor = overflow.open_executor({"shop"});
  shop_->set_hand_off(executor);
  admit();
  admit();
  HeldTask& handed = admit();
  HeldTask& queued_there = admit();
  EXPECT_EQ(shop_->submit(task()), Refusal::pool_full);
  EXPECT_EQ(status().rejected_count, 3U);

  queued_there.interest = Task::Interest::none;
  EXPECT_TRUE(shop_->withdraw(queued_there));
  ASSERT_TRUE(handed.finish());
  EXPECT_EQ(handed.thread, "overflow-threads - 1");
}

TEST_F(NamedPoolTest, ABlockingPoolAdmitsWaitingTasksInOrder) {
  configure(blocking_one_and_one);
  std::vector<int> order;
  for (int number = 0; number < 5; ++number) admit(*shop_, [&order, number] { order.push_back(number); });
  EXPECT_EQ(status().blocked_count, 3U);
  for (HeldTask& held : tasks_) ASSERT_TRUE(held.finish());
  EXPECT_THAT(order, ElementsAre(0, 1, 2, 3, 4));
  EXPECT_EQ(status().rejected_count, 0U);
}

TEST_F(NamedPoolTest, ABlockedSubmitterReturnsWhenItsTaskHasGoneIn) {
  configure(blocking_one_and_one);
  HeldTask& running = admit();
  admit();
  HeldTask& blocked = task();
  Gate returned;
  const std::jthread submitter{[&] {
    EXPECT_EQ(shop_->submit(blocked, WhenFull::block), std::nullopt);
    returned.open();
  }};
  ASSERT_TRUE(comes_to_blocked(1));
  EXPECT_FALSE(returned.is_open());
  ASSERT_TRUE(running.finish());
  EXPECT_TRUE(returned.wait());
  EXPECT_EQ(status().queue_size, 1U);
}

TEST_F(NamedPoolTest, NeitherAnEventThreadNorThePoolsLastThreadBlocks) {
  configure({.kind = PoolKind::queueless, .max_threads = 1, .blocking = true});
  HeldTask& from_worker = task();
  HeldTask& from_event = task();
  ASSERT_TRUE(
      admit(*shop_, [&] { EXPECT_EQ(shop_->submit(from_worker, WhenFull::block), std::nullopt); }).started.wait());
  Gate returned;
  io::EventPool events;
  events.loop(0).post([&] {
    EXPECT_EQ(shop_->submit(from_event, WhenFull::block), std::nullopt);
    returned.open();
  });
  EXPECT_TRUE(returned.wait());
  EXPECT_EQ(status().blocked_count, 2U);
}

TEST_F(NamedPoolTest, QueuelessHasRoomAsSoonAsATaskIsHeardToEnd) {
  configure({.kind = PoolKind::queueless, .max_threads = 2});
  for (int round = 0; round < 50; ++round) ASSERT_TRUE(admit().finish());
  EXPECT_EQ(status().largest_thread_count, 1U);
  ASSERT_TRUE(admit().started.wait() && admit().started.wait());
  EXPECT_EQ(shop_->submit(task()), Refusal::pool_full);
}

TEST_F(NamedPoolTest, ClosingAnExecutorRemovesOnlyItsTasks) {
  configure({.max_threads = 1, .queue_length = 2, .blocking = true});
  HeldTask& running = admit();
  HeldTask& queued = admit();
  HeldTask& neighbour = admit(*blog_);
  HeldTask& waiting_for_room = admit();
  HeldTask& blocked = task();
  std::jthread submitter{[&] { EXPECT_EQ(shop_->submit(blocked, WhenFull::block), Refusal::stopped); }};
  ASSERT_TRUE(comes_to_blocked(2));

  shop_->close();
  submitter.join();
  EXPECT_EQ(queued.refusal, Refusal::stopped);
  EXPECT_EQ(waiting_for_room.refusal, Refusal::stopped);
  EXPECT_FALSE(blocked.ended.is_open());
  EXPECT_EQ(shop_->submit(task()), Refusal::stopped);
  ASSERT_TRUE(running.finish() && neighbour.finish());
  EXPECT_EQ(blog_->counters().completed, 1U);
  EXPECT_EQ(shop_->counters().pending, 0U);
}

TEST_F(NamedPoolTest, AnExecutorThatIsShutDownRefusesOnlyNewTasks) {
  HeldTask& running = admit();
  HeldTask& queued = admit();
  shop_->set_shut_down(true);
  EXPECT_EQ(shop_->submit(task()), Refusal::stuck_threads);
  ASSERT_TRUE(running.finish() && queued.finish());
  EXPECT_EQ(queued.refusal, std::nullopt);
}

TEST_F(NamedPoolTest, UnwantedTasksNeverStart) {
  configure({.kind = PoolKind::unbounded, .max_threads = 1});
  HeldTask& running = admit();
  HeldTask& withdrawn = admit();
  HeldTask& half_closed = admit();
  EXPECT_FALSE(shop_->withdraw(withdrawn));
  withdrawn.interest = Task::Interest::none;
  half_closed.interest = Task::Interest::only_if_prompt;
  EXPECT_TRUE(shop_->withdraw(withdrawn));
  ASSERT_TRUE(running.finish() && half_closed.ended.wait());
  EXPECT_EQ(half_closed.refusal, Refusal::abandoned);
  EXPECT_EQ(shop_->counters().abandoned, 2U);

  HeldTask& prompt = task();
  prompt.interest = Task::Interest::only_if_prompt;
  ASSERT_EQ(shop_->submit(prompt), std::nullopt);
  EXPECT_FALSE(shop_->withdraw(prompt));
  EXPECT_TRUE(prompt.started.wait());
}

TEST_F(NamedPoolTest, TheTimeThatCompleteTakesIsNotCountedAsTheNextTasks) {
  HeldTask& slow_to_complete = admit();
  TimePoint completed;
  slow_to_complete.on_complete = [&] {
    std::this_thread::sleep_for(20ms);
    completed = Clock::now();
  };
  HeldTask& next = admit(*blog_);
  next.release.open();
  ASSERT_TRUE(slow_to_complete.finish() && next.ended.wait());
  EXPECT_LE(blog_->counters().thread_time, Clock::now() - completed);
}

TEST_F(NamedPoolTest, OnlyAThreadOfThePoolRunsAQueuedTaskItself) {
  HeldTask& inner = task();
  inner.release.open();
  Gate queued;
  HeldTask& outer = admit(*shop_, [&] {
    queued.wait();
    EXPECT_TRUE(shop_->run_here(inner));
    EXPECT_FALSE(shop_->run_here(inner));
  });
  ASSERT_EQ(shop_->submit(inner), std::nullopt);
  EXPECT_FALSE(shop_->run_here(inner));
  queued.open();
  ASSERT_TRUE(inner.ended.wait() && outer.finish());
  EXPECT_EQ(inner.thread, outer.thread);
  EXPECT_EQ(shop_->counters().completed, 2U);
}

TEST_F(NamedPoolTest, IdleThreadsEndDownToTheCoreOrBelowIfAllowed) {
  NamedPoolSettings settings{.max_threads = 3, .core_threads = 1, .queue_length = 1, .keep_alive = 1ms};
  configure(settings);
  for (int count = 0; count < 4; ++count) admit();
  EXPECT_EQ(status().current_thread_count, 3U);
  for (HeldTask& held : tasks_) ASSERT_TRUE(held.finish());
  EXPECT_TRUE(comes_to_threads(1));

  settings.allow_core_timeout = true;
  configure(settings);
  EXPECT_TRUE(comes_to_threads(0));
  EXPECT_TRUE(admit().finish());
}

TEST_F(NamedPoolTest, LimitsChangeLiveAndLoseNothing) {
  configure(blocking_one_and_one);
  for (int count = 0; count < 5; ++count) admit();
  configure({.max_threads = 3, .queue_length = 2, .blocking = true});
  EXPECT_EQ(status().current_thread_count, 3U);
  EXPECT_EQ(status().blocked_count, 0U);

  configure({.max_threads = 0});
  EXPECT_EQ(shop_->submit(task()), Refusal::pool_full);
  for (HeldTask& held : tasks_) held.release.open();
  EXPECT_TRUE(comes_to_threads(0));
  EXPECT_EQ(shop_->counters().completed, 5U);
}

TEST_F(NamedPoolTest, ANewFactoryReplacesThreadsBetweenTasks) {
  HeldTask& running = admit();
  HeldTask& queued = admit();
  pool_->configure(one_and_one, std::make_shared<ThreadFactory>(ThreadFactorySettings{.name_pattern = "new-%t"}));
  ASSERT_TRUE(running.finish() && queued.finish());
  EXPECT_EQ(queued.thread, "new-1");
}

TEST_F(NamedPoolTest, ARetiredThreadHasASuccessorIfThereIsWork) {
  const auto library = std::make_shared<int>();
  HeldTask& running = admit(*shop_, [&] { Worker::current()->pin(library); });
  HeldTask& queued = admit();
  ASSERT_TRUE(running.started.wait());
  workers_.retire_holders(library.get());
  ASSERT_TRUE(running.finish() && queued.finish());
  EXPECT_EQ(queued.thread, "batch-threads - 2");
  EXPECT_TRUE(eventually([&] { return workers_.count_holders(library.get()) == 0; }));
}

TEST_F(NamedPoolTest, WithoutNewThreadsItRefusesButFinishesWhatItAdmitted) {
  HeldTask& running = admit();
  const ThreadFactorySettings impossible{.stack_size = std::numeric_limits<std::size_t>::max() / 4};
  pool_->configure({.max_threads = 2, .queue_length = 1}, std::make_shared<ThreadFactory>(impossible));
  HeldTask& queued = admit();
  EXPECT_EQ(shop_->submit(task()), Refusal::no_thread);
  EXPECT_TRUE(running.finish() && queued.finish());
}

TEST_F(NamedPoolTest, QueuedWorkOutlivesThePoolsHandle) {
  HeldTask& running = admit();
  HeldTask& queued = admit();
  pool_.reset();
  ASSERT_TRUE(running.finish() && queued.finish());
  EXPECT_EQ(queued.refusal, std::nullopt);
}

TEST_F(NamedPoolTest, SaysWhichLimitBindsAndWhoHoldsTheThreads) {
  configure({.max_threads = 3, .queue_length = 1});
  for (PoolExecutor* executor : {shop_.get(), blog_.get(), blog_.get(), shop_.get()}) admit(*executor);
  const PoolWhy why = pool_->why();
  EXPECT_EQ(why.limit, PoolLimit::full);
  EXPECT_THAT(why.holders, ElementsAre(testing::FieldsAre("blog", 2, 0), testing::FieldsAre("shop", 1, 1)));
}

TEST_F(NamedPoolTest, ManySubmittersLoseNoWakeUpWhileSettingsChange) {
  constexpr int each = 3000;
  std::atomic<int> runs{0};
  configure(blocking_one_and_one);
  const auto flood = [&] {
    for (int count = 0; count < each; ++count) submit_function(shop_, {}, "", [&] { ++runs; }, {}, WhenFull::block);
  };
  {
    const std::jthread first{flood};
    const std::jthread second{flood};
    for (std::size_t count = 0; count < each; ++count) {
      submit_function(blog_, {}, "", [&] { ++runs; }, {}, WhenFull::block);
      if (count % 100 != 0) continue;
      configure({.kind = count % 200 == 0 ? PoolKind::queueless : PoolKind::bounded,
                 .max_threads = 1 + count % 7,
                 .core_threads = count % 3,
                 .queue_length = 4,
                 .blocking = true,
                 .keep_alive = 10us});
    }
  }
  EXPECT_TRUE(eventually([&] { return status().completed_task_count == std::uint64_t{3} * each; }));
  EXPECT_EQ(runs, 3 * each);
}

}  // namespace
}  // namespace reeve::threads
