// Constraints, admission, context classes and diagnosis, step by step.
#include <deque>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "server/scheduler/scheduler.hpp"
#include "server/scheduler/sizing_history.hpp"

namespace reeve::scheduler {
namespace {

using namespace std::chrono_literals;
using Started = std::vector<Run*>;

struct PlainRequest final : Schedulable {};

/// So many CPUs that they never hold anything back.
class Rules : public testing::Test {
 protected:
  ConstraintRef minimum(std::size_t count) { return make(ConstraintKind::min_threads, {count}); }
  ConstraintRef maximum(std::size_t count) { return make(ConstraintKind::max_threads, {count}); }
  ConstraintRef capacity(std::size_t count) { return make(ConstraintKind::capacity, {count}); }
  ConstraintRef make(ConstraintKind kind, const ConstraintSettings& settings) {
    return scheduler.make_constraint(kind, "limit", "", settings);
  }
  RequestClassRef share(int value) { return scheduler.make_class("class", "", FairShare{value}); }
  WorkManagerState& manager(const std::string& application, WorkManagerSettings settings = {}) {
    return scheduler.add_work_manager("wm", {application}, std::move(settings));
  }

  /// What became of the last.
  std::optional<Refusal> submit(WorkManagerState& to, int count = 1) {
    std::optional<Refusal> refusal;
    for (int i = 0; i < count; ++i) refusal = scheduler.admit(to, requests.emplace_back());
    return refusal;
  }

  Started start_all() {
    Started started;
    while (auto* run = scheduler.start({}, refused)) started.push_back(run);
    return started;
  }

  void pass(Duration span) { scheduler.advance(scheduler.now() + span); }

  Scheduler scheduler{{}, 1000};
  std::deque<PlainRequest> requests;
  Refusals refused;
};

TEST_F(Rules, ThreeApplicationsShareAMaximumOfFour) {
  const auto four = maximum(4);
  WorkManagerState& a = manager("a", {.max_threads = four});
  WorkManagerState& b = manager("b", {.max_threads = four});
  WorkManagerState& c = manager("c", {.max_threads = four});
  submit(a, 3);
  submit(b);
  const Started running = start_all();
  ASSERT_EQ(running.size(), 4);
  submit(c);
  EXPECT_TRUE(start_all().empty());

  const Diagnosis why = scheduler.diagnose(c);
  EXPECT_EQ(why.limit, Limit::max_threads);
  EXPECT_EQ(why.in_use, 4);
  EXPECT_THAT(why.holders, testing::ElementsAre(testing::FieldsAre("a", "wm", 3), testing::FieldsAre("b", "wm", 1)));

  scheduler.finish(*running[0], {});
  EXPECT_EQ(start_all().size(), 1);
  EXPECT_EQ(c.counters.executing, 1);
}

TEST_F(Rules, TheCpusAreNamedIfTheNextTaskWouldWaitForThem) {
  scheduler.set_cpus(2);
  WorkManagerState& a = manager("a");
  submit(a);
  start_all();
  EXPECT_EQ(scheduler.diagnose(a).limit, Limit::none);

  submit(a);
  ASSERT_EQ(start_all().size(), 1);
  EXPECT_EQ(scheduler.diagnose(a).limit, Limit::cpus);
  const int other_component = 0;
  EXPECT_EQ(scheduler.diagnose(a, &other_component).limit, Limit::none);

  // Both answers come true.
  submit(a);
  EXPECT_TRUE(start_all().empty());
  scheduler.close(a, refused);
  WorkManagerState& b = manager("b");
  EXPECT_EQ(scheduler.diagnose(b).limit, Limit::none);
  submit(b);
  EXPECT_EQ(start_all().size(), 1);
}

TEST_F(Rules, CapacityCountsQueuedAndRunningWork) {
  WorkManagerState& a = manager("a", {.max_threads = maximum(5), .capacity = capacity(7)});
  EXPECT_EQ(submit(a, 20), Refusal::capacity);
  start_all();
  EXPECT_EQ(a.counters.executing, 5);
  EXPECT_EQ(a.counters.pending, 2);
  EXPECT_EQ(a.counters.rejected, 13);
  EXPECT_EQ(scheduler.diagnose(a).limit, Limit::capacity);
}

TEST_F(Rules, QueueSizeCountsOnlyThoseThatTheMaximumHoldsBack) {
  WorkManagerState& a = manager("a", {.max_threads = make(ConstraintKind::max_threads, {2, 3})});
  EXPECT_EQ(submit(a, 5), std::nullopt);
  EXPECT_EQ(submit(a), Refusal::queue_size);
  start_all();
  EXPECT_EQ(submit(a), Refusal::queue_size);
  EXPECT_EQ(scheduler.diagnose(a).limit, Limit::queue_size);
}

TEST_F(Rules, ACountOfZeroConstrainsNothing) {
  WorkManagerState& a = manager("a", {{}, minimum(0), make(ConstraintKind::max_threads, {0, 1}), capacity(0)});
  submit(a, 10);
  EXPECT_EQ(start_all().size(), 10);
}

TEST_F(Rules, TheMaximumBeatsTheMinimumWhichTakesTheNextSlot) {
  const auto two = maximum(2);
  WorkManagerState& hog = manager("hog", {share(1000), {}, two});
  WorkManagerState& promised = manager("promised", {share(1), minimum(3), two});
  submit(hog, 5);
  const Started running = start_all();
  submit(promised, 5);
  EXPECT_TRUE(start_all().empty());
  for (auto* run : running) {
    pass(1s);
    scheduler.finish(*run, {});
    start_all();
  }
  EXPECT_EQ(promised.counters.executing, 2);
}

TEST_F(Rules, ASharedMinimumBeatsTheCeilingAndSharedCapacity) {
  scheduler.change(PoolSettings{.max_threads = 2, .shared_capacity = 4});
  EXPECT_EQ(submit(manager("flood"), 5), Refusal::shared_capacity);
  start_all();
  const auto two = minimum(2);
  WorkManagerState& a = manager("a", {.min_threads = two});
  WorkManagerState& b = manager("b", {.min_threads = two});
  EXPECT_EQ(submit(a), std::nullopt);
  EXPECT_EQ(submit(b), std::nullopt);
  EXPECT_EQ(submit(b), Refusal::shared_capacity);
  EXPECT_EQ(start_all().size(), 2);
}

TEST_F(Rules, SharedCapacityRefusesTheLowestShareFirstAndEvictsNothing) {
  scheduler.change(PoolSettings{.shared_capacity = 4});
  WorkManagerState& low = manager("low", {share(10)});
  WorkManagerState& high = manager("high", {share(90)});
  EXPECT_EQ(submit(low, 5), Refusal::shared_capacity);
  EXPECT_EQ(scheduler.diagnose(low).limit, Limit::shared_capacity);
  EXPECT_EQ(scheduler.diagnose(high).limit, Limit::none);
  EXPECT_EQ(submit(high, 4), std::nullopt);
  EXPECT_EQ(submit(high), Refusal::shared_capacity);
  EXPECT_EQ(submit(manager("", {.is_essential = true})), std::nullopt);
  EXPECT_EQ(low.counters.pending, 4);
}

TEST_F(Rules, TheWorkManagersOfOneVersionShareItsThreads) {
  scheduler.change(PoolSettings{.max_threads = 40});
  WorkManagerState& first = manager("shop");
  WorkManagerState& second = manager("shop");
  submit(first, 100);
  EXPECT_EQ(start_all().size(), 36);
  submit(second);
  EXPECT_TRUE(start_all().empty());
  EXPECT_EQ(scheduler.diagnose(second).limit, Limit::reserve);
  submit(manager("other"), 100);
  EXPECT_EQ(start_all().size(), 2);
  submit(manager("third"), 100);
  EXPECT_EQ(start_all().size(), 1);
  submit(manager("fourth"), 100);
  EXPECT_EQ(start_all().size(), 1);
  EXPECT_EQ(scheduler.diagnose(second).limit, Limit::ceiling);
}

TEST_F(Rules, AfterTwelveApplicationsHaveHungAnotherStillGetsAThread) {
  WorkManagerState& good = manager("good");
  std::size_t hung = 0;
  for (int number = 0; number < 12; ++number) {
    submit(manager(std::to_string(number)), 400);
    hung += start_all().size();
  }
  EXPECT_GE(hung, 360);
  submit(good);
  submit(manager("deployed-later"));
  EXPECT_EQ(start_all().size(), 2);
}

TEST_F(Rules, AnApplicationWithoutAFloorGetsAThreadBesideOneThatHangs) {
  for (int number = 0; number < 100; ++number) manager(std::to_string(number));
  submit(manager("hung"), 400);
  EXPECT_EQ(start_all().size(), 360);
  submit(manager("last"));
  EXPECT_EQ(start_all().size(), 1);
}

TEST_F(Rules, AMinimumThatExceedsTheCeilingTakesNobodysFloor) {
  WorkManagerState& good = manager("good");
  submit(manager("greedy", {.min_threads = minimum(1000)}), 1000);
  EXPECT_EQ(start_all().size(), 1000);
  submit(good, 10);
  EXPECT_EQ(start_all().size(), 1);
}

TEST_F(Rules, EssentialWorkStartsWhenEveryThreadIsTaken) {
  scheduler.change(PoolSettings{.max_threads = 2, .shared_capacity = 2});
  submit(manager("hung"), 2);
  start_all();
  EXPECT_EQ(submit(manager("", {.is_essential = true}), 3), std::nullopt);
  EXPECT_EQ(start_all().size(), 1);
  EXPECT_TRUE(scheduler.status().constraints.empty());
}

TEST_F(Rules, ANewVersionGetsThreadsAtOnceAndAllOfThemWhenTheHungOneIsClosed) {
  WorkManagerState& hung = scheduler.add_work_manager("wm", {"shop", 1}, {});
  submit(hung, 400);
  const Started stuck = start_all();
  WorkManagerState& mended = scheduler.add_work_manager("wm", {"shop", 2}, {});
  submit(mended, 400);
  EXPECT_EQ(start_all().size(), 20);

  scheduler.close(hung, refused);
  start_all();
  EXPECT_EQ(mended.counters.executing, 360);
  EXPECT_THAT(scheduler.diagnose(mended).holders, testing::ElementsAre(testing::FieldsAre("shop", "wm", 360)));
  for (auto* run : stuck) scheduler.finish(*run, {});
  EXPECT_TRUE(start_all().empty());
  EXPECT_EQ(scheduler.statements().at(0).used, 360);
}

TEST_F(Rules, TheTasksOfAClosedVersionLeaveTheConstraintsToItsSuccessor) {
  const WorkManagerSettings settings{.max_threads = maximum(2), .capacity = capacity(2)};
  WorkManagerState& hung = scheduler.add_work_manager("wm", {"shop", 1}, settings);
  WorkManagerState& mended = scheduler.add_work_manager("wm", {"shop", 2}, settings);
  submit(hung, 2);
  start_all();
  EXPECT_EQ(submit(mended), Refusal::capacity);
  scheduler.close(hung, refused);
  EXPECT_EQ(submit(mended, 2), std::nullopt);
  EXPECT_EQ(start_all().size(), 2);
}

TEST_F(Rules, OnlyTheApplicationThatFillsTheSharedCapacityIsRefused) {
  WorkManagerState& bad = manager("bad");
  EXPECT_EQ(submit(bad, 70'000), Refusal::shared_capacity);
  EXPECT_EQ(bad.counters.pending, 58'983);
  EXPECT_EQ(scheduler.diagnose(bad).limit, Limit::shared_capacity);
  EXPECT_EQ(scheduler.statements().at(1).accounts.at(0).refused, 70'000 - 58'983);
  EXPECT_EQ(submit(manager("good"), 3000), std::nullopt);
}

TEST_F(Rules, AHighShareThatExceedsTheSharedCapacityTakesNobodysFloor) {
  scheduler.change(PoolSettings{.shared_capacity = 4000});
  WorkManagerState& good = manager("good", {share(1)});
  EXPECT_EQ(submit(manager("bad", {share(2)}), 5000), Refusal::shared_capacity);
  EXPECT_EQ(submit(manager("bad", {share(100)}), 5000), Refusal::shared_capacity);
  EXPECT_EQ(submit(good, 10), std::nullopt);
}

TEST_F(Rules, BusyCpusAndAShortageOfThreadsAreDiagnosed) {
  scheduler.set_cpus(2);
  WorkManagerState& a = manager("a");
  submit(a, 5);
  EXPECT_EQ(start_all().size(), 2);
  EXPECT_EQ(scheduler.diagnose(a).limit, Limit::cpus);
  scheduler.set_shortage(Shortage{Limit::memory, 2});
  EXPECT_EQ(scheduler.diagnose(a).limit, Limit::memory);
}

TEST_F(Rules, AUserBeatsAGroupAndNoMatchGivesTheDefault) {
  const auto staff = share(60);
  const auto boss = share(90);
  const auto guest = share(5);
  const ContextClass context{{{"", "staff", staff}, {"ann", "", boss}, {"anonymous", "", guest}}};
  const WorkManagerState& a = manager("a", {scheduler.make_class("context", "", context)});
  const Caller ann{"ann", {"staff"}};
  const Caller bob{"bob", {"staff"}};
  const Caller eve{"eve", {}};
  EXPECT_EQ(class_for(a, &ann), boss.get());
  EXPECT_EQ(class_for(a, &bob), staff.get());
  EXPECT_EQ(class_for(a, nullptr), guest.get());
  EXPECT_EQ(class_for(a, &eve), nullptr);
}

TEST_F(Rules, WorkIsCountedUnderTheClassThatItsCallerEarned) {
  const auto members = share(90);
  WorkManagerState& a = manager("a", {scheduler.make_class("context", "", ContextClass{{{"", "users", members}}})});
  requests.emplace_back().set_context({.caller = std::make_shared<Caller>(Caller{"ann", {}})});
  ASSERT_EQ(scheduler.admit(a, requests.back()), std::nullopt);
  submit(a);
  const Started running = start_all();
  pass(3s);
  for (auto* run : running) scheduler.finish(*run, {});
  const ClassStatus status = scheduler.status().classes.at(0);
  EXPECT_EQ(status.completed, 1);
  EXPECT_EQ(status.thread_time, 3s);
  EXPECT_EQ(a.counters.thread_time, 6s);
}

TEST_F(Rules, StatusShowsTheGoalAgainstTheActualResponseTime) {
  WorkManagerState& a = manager("a", {scheduler.make_class("prompt", "a", ResponseTime{200ms})});
  submit(a);
  pass(100ms);
  auto* run = start_all().at(0);
  pass(150ms);
  scheduler.finish(*run, {});
  const ClassStatus status = scheduler.status().classes.at(0);
  EXPECT_EQ(status.goal, 200ms);
  EXPECT_EQ(status.share, std::nullopt);
  EXPECT_EQ(status.mean_response, 250ms);
  EXPECT_EQ(a.counters.wait_time, 100ms);
}

TEST_F(Rules, WorkExpiresWithoutWaitingForItsTurn) {
  WorkManagerState& a = manager("a", {.max_threads = maximum(1), .longest_wait = 1s});
  submit(a, 2);
  start_all();
  pass(600ms);
  submit(a);
  pass(600ms);
  scheduler.expire(refused);
  EXPECT_THAT(refused, testing::ElementsAre(testing::FieldsAre(&requests[1], Refusal::expired)));
  EXPECT_EQ(a.counters.expired, 1);
  EXPECT_EQ(a.counters.pending, 1);
}

TEST_F(Rules, AHalfClosedRequestIsAbandonedOnlyIfItHasHadToWait) {
  WorkManagerState& a = manager("a", {.max_threads = maximum(1)});
  submit(a, 4);
  requests[0].interest = requests[1].interest = Schedulable::Interest::only_if_prompt;
  requests[2].interest = Schedulable::Interest::none;
  EXPECT_FALSE(scheduler.withdraw(a, requests[0]));
  EXPECT_TRUE(scheduler.withdraw(a, requests[1]));
  EXPECT_FALSE(scheduler.withdraw(a, requests[3]));
  scheduler.finish(*start_all().at(0), {});
  EXPECT_EQ(start_all().at(0)->task, &requests[3]);
  EXPECT_THAT(refused, testing::ElementsAre(testing::FieldsAre(&requests[2], Refusal::abandoned)));
  EXPECT_EQ(a.counters.abandoned, 2);
}

TEST_F(Rules, LoweringAMaximumLetsRunningWorkFinish) {
  const auto limit = maximum(3);
  submit(manager("a", {.max_threads = limit}), 10);
  const Started running = start_all();
  scheduler.change(limit, {1});
  for (auto* run : running) {
    EXPECT_TRUE(start_all().empty());
    scheduler.finish(*run, {});
  }
  EXPECT_EQ(start_all().size(), 1);
  scheduler.change(limit, {});
  EXPECT_EQ(start_all().size(), 6);
}

TEST_F(Rules, NewSettingsKeepQueuedWorkInOrderAcrossComponents) {
  WorkManagerState& a = manager("a", {.max_threads = maximum(1)});
  const std::array<int, 2> components{};
  for (std::size_t i = 0; i < 6; ++i) {
    requests.emplace_back().component = &components.at(i % 2);
    ASSERT_EQ(scheduler.admit(a, requests.back()), std::nullopt);
  }
  Started running = start_all();
  scheduler.change(a, {share(7), {}, maximum(1)});
  EXPECT_TRUE(start_all().empty());
  for (const Schedulable& task : requests) {
    ASSERT_EQ(running.size(), 1);
    EXPECT_EQ(running[0]->task, &task);
    scheduler.finish(*running[0], {});
    running = start_all();
  }
  EXPECT_EQ(scheduler.status().constraints.size(), 1);
}

TEST_F(Rules, ASlotThatAWaiterHandsOverIsChargedOnceAndComesBack) {
  const auto one = maximum(1);
  WorkManagerState& outer = manager("a", {.max_threads = one});
  WorkManagerState& inner = manager("a", {.max_threads = one});
  submit(outer);
  auto* waiter = start_all().at(0);
  submit(inner, 2);
  EXPECT_FALSE(scheduler.waiter_should_run(requests[1], nullptr));
  ASSERT_TRUE(scheduler.waiter_should_run(requests[1], waiter));
  pass(1s);
  auto* nested = scheduler.start_for_waiter(requests[1], waiter, {}, refused);
  ASSERT_NE(nested, nullptr);
  EXPECT_EQ(scheduler.status().constraints.at(0).in_use, 1);
  pass(2s);
  scheduler.finish(*nested, {});
  EXPECT_TRUE(start_all().empty());
  scheduler.finish(*waiter, {});
  EXPECT_EQ(outer.counters.thread_time, 1s);
  EXPECT_EQ(inner.counters.thread_time, 2s);
}

TEST_F(Rules, AFullLimitCanBeAskedAboutWithoutQueueingAnything) {
  WorkManagerState& a = manager("a", {.capacity = capacity(1)});
  EXPECT_EQ(scheduler.refusal_now(a, requests.emplace_back()), std::nullopt);
  EXPECT_EQ(submit(a), std::nullopt);
  pass(2s);
  EXPECT_EQ(scheduler.refusal_now(a, requests.emplace_back()), Refusal::capacity);
  EXPECT_EQ(a.counters.rejected, 1);
  EXPECT_EQ(a.counters.pending, 1);
  EXPECT_EQ(scheduler.counters(a).oldest_wait, 2s);
}

TEST_F(Rules, TheTimeThatAReplyTakesIsChargedToItsOwnClassAndNotToTheNextTask) {
  scheduler.set_cpus(1);
  WorkManagerState& sender = manager("sender");
  WorkManagerState& next = manager("next");
  submit(sender);
  auto* first = start_all().at(0);
  const ClassQueue& senders_queue = *first->queue;
  submit(next);
  scheduler.finish(*first, {});
  auto* second = start_all().at(0);
  Scheduler::note_late_start(*second, senders_queue);
  submit(sender);
  submit(next);

  pass(50ms);
  second->task->began = scheduler.now();
  pass(20us);
  scheduler.finish(*second, {});
  EXPECT_EQ(next.counters.thread_time, 20us);
  EXPECT_EQ(next.components.at(nullptr).cost.cost_class(), CostClass::brief);
  EXPECT_EQ(start_all().at(0)->queue->manager, &next);
}

TEST_F(Rules, SamplesWithoutAnAnswerDoNotMakeRoomOnTheCpus) {
  scheduler.set_cpus(2);
  submit(manager("a"), 10);
  ASSERT_EQ(start_all().size(), 2);
  pass(5ms);
  std::vector<Sample> samples;
  scheduler.choose_samples(samples);
  scheduler.observe(samples);
  EXPECT_TRUE(start_all().empty());

  for (Sample& sample : samples) sample.runnable = false;
  scheduler.observe(samples);
  EXPECT_EQ(start_all().size(), 2);
}

TEST_F(Rules, NoTickIsWantedUnlessWorkWaits) {
  submit(manager("a"));
  EXPECT_NE(scheduler.tick_interval(), std::nullopt);
  start_all();
  EXPECT_EQ(scheduler.tick_interval(), std::nullopt);
}

TEST(SizingHistory, MergeAnEpisodeAndStayBounded) {
  SizingHistory decisions;
  for (int i = 1; i <= 300; ++i) decisions.note(SizingDecision::Reason::grew_for_work, TimePoint{i * 1ms}, i, 0);
  ASSERT_EQ(decisions.recent().size(), 1);
  EXPECT_EQ(decisions.recent()[0].times, 300);
  for (int i = 1; i <= 300; ++i) decisions.note(SizingDecision::Reason::shrank_idle, TimePoint{i * 1min}, i, 0);
  EXPECT_EQ(decisions.recent().size(), 64);
  EXPECT_EQ(decisions.recent().back().threads, 300);
}

}  // namespace
}  // namespace reeve::scheduler
