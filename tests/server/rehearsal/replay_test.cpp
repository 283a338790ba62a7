#include "server/rehearsal/replay.hpp"

#include <boost/json.hpp>
#include <gmock/gmock.h>

#include "server/rehearsal/rehearsal.hpp"
#include "tests/server/rehearsal/sample.hpp"

namespace reeve::rehearsal {
namespace {

using scheduler::KeySource;
using scheduler::Refusal;
using testing::Contains;
using testing::HasSubstr;

constexpr const char* one_thread = "work-manager api max-threads-constraint=One";

class Rehearsals : public testing::Test {
 protected:
  ReplayResult result_with(const std::vector<std::string>& edits, double load = 1) const {
    return replay(Traffic{sample}, sample.setup_with(edits), load);
  }
  Summary with(const std::vector<std::string>& edits, const std::string& manager = "api", double load = 1) const {
    return result_with(edits, load).summaries.at({"shop", manager}).all;
  }
  void add_at_once(int count) {
    for (int added = 0; added < count; ++added) sample.add(0ms, 100ms);
  }
  void add_waiter() {
    TaskRecord& request = sample.add(0ms, 2ms);
    request.work_wait = 100ms;
    request.run += 100ms;
  }

  Sample sample;
};

TEST_F(Rehearsals, AMaximumMakesTasksWaitInTurn) {
  add_at_once(3);
  EXPECT_LT(with({}).mean_wait_ms, 5);
  const Summary limited = with({one_thread});
  EXPECT_NEAR(limited.mean_wait_ms, 100, 1);
  EXPECT_NEAR(limited.p99_wait_ms, 200, 1);
  EXPECT_NEAR(limited.mean_response_ms, 200, 1);
  EXPECT_NEAR(limited.thread_time_ms, 300, 1);
  EXPECT_EQ(limited.limit, "max-threads");
}

TEST_F(Rehearsals, ACapacityRefusesAndIsTheFirstTrouble) {
  add_at_once(5);
  const ReplayResult result = result_with({"work-manager api capacity=Two"});
  const Summary summary = result.summaries.at({"shop", "api"}).all;
  EXPECT_EQ(std::pair(summary.completed, summary.refused), std::pair(2UL, 3UL));
  const FirstTrouble trouble = result.first_trouble.value_or(FirstTrouble{});
  EXPECT_TRUE(trouble.is_refusal);
  EXPECT_EQ(trouble.limit, "capacity");
  EXPECT_EQ(trouble.component, "Page");
}

TEST_F(Rehearsals, ARefusedTaskGetsTheCostOfAnotherOfItsComponent) {
  sample.add(0ms, 100ms);
  sample.add(0ms, 900ms, {}, Sample::job);
  sample.add(1ms, 0ms).refusal = Refusal::capacity;
  EXPECT_EQ(with({}).completed, 2);
  EXPECT_NEAR(with({}).thread_time_ms, 200, 1);
}

TEST_F(Rehearsals, AClientLeavesAfterAsLongAsItDid) {
  sample.add(0ms, 100ms);
  TaskRecord& impatient = sample.add(1ms, 0ms);
  impatient.wait = 50ms;
  impatient.refusal = Refusal::abandoned;
  EXPECT_EQ(with({one_thread}).refused, 1);
  EXPECT_EQ(with({}).refused, 0);
}

TEST_F(Rehearsals, MoreLoadKeepsThePeriodAndMultipliesTheTasks) {
  for (int task = 0; task < 100; ++task) sample.add(task * 10ms, 6ms);
  EXPECT_LT(with({one_thread}).p99_wait_ms, 1);
  const Summary tripled = with({one_thread}, "api", 3);
  EXPECT_EQ(tripled.completed, 300);
  EXPECT_NEAR(tripled.p99_wait_ms, 297 * 6 - 990, 25);
  EXPECT_EQ(with({}, "api", 0.5).completed, 50);
}

TEST_F(Rehearsals, ComputingTasksShareTheCpus) {
  for (int task = 0; task < 40; ++task) sample.add(0ms, 0ms, 10ms);
  EXPECT_NEAR(with({}).p99_response_ms, 200, 10);
  sample.setup.cpus = 8;
  EXPECT_NEAR(with({}).p99_response_ms, 50, 10);
}

TEST_F(Rehearsals, ATaskWaitsForItsWorkUnderTheNewLimits) {
  add_waiter();
  sample.add(1ms, 900ms, {}, Sample::job).scheduled_by = 1;  // it was left running
  for (int item = 0; item < 3; ++item) sample.add(1ms, 100ms, {}, Sample::job).scheduled_by = 1;
  EXPECT_NEAR(with({}).mean_response_ms, 102, 8);
  sample.tasks.erase(sample.tasks.begin() + 1);
  EXPECT_NEAR(with({"work-manager jobs max-threads-constraint=One"}).mean_response_ms, 302, 8);
}

TEST_F(Rehearsals, TheWorkOfARefusedTaskNeverArrives) {
  for (std::uint64_t request = 0; request < 3; ++request) {
    add_waiter();
    sample.add(1ms, 100ms, {}, Sample::job).scheduled_by = 2 * request + 1;
  }
  EXPECT_EQ(with({"work-manager api capacity=Two"}, "jobs").completed, 2);
}

TEST_F(Rehearsals, ASmallerDataSourceMakesLeasesWait) {
  add_at_once(4);
  for (TaskRecord& task : sample.tasks) {
    task.data_source = 1;
    task.lease_held = task.run;
  }
  EXPECT_NEAR(with({}).p99_response_ms, 100, 8);
  const Summary smaller = with({"data-source jdbc/db max-capacity=1"});
  EXPECT_NEAR(smaller.p99_response_ms, 400, 8);
  EXPECT_EQ(smaller.limit, "data-source");

  sample.setup.data_sources.front().reserve_timeout = 150ms;
  EXPECT_THAT(result_with({"data-source Db max-capacity=1"}).warnings, Contains(HasSubstr("2 tasks got no database")));
}

TEST_F(Rehearsals, SharingByAKeyCanBeTriedUnlessItIsAHeader) {
  add_at_once(5);
  for (TaskRecord& task : sample.tasks) task.key(KeySource::Kind::tenant) = task.serial < 5 ? 1 : 2;
  EXPECT_EQ(with({"work-manager api share-by.key=tenant share-by.capacity-each=2"}).refused, 2);
  EXPECT_THAT(result_with({"work-manager api share-by.key=header:X-Tenant"}).warnings,
              Contains(HasSubstr("X-Tenant was not recorded")));
}

TEST_F(Rehearsals, ANewWorkManagerGetsTheComponentsThatNameIt) {
  sample.origins[Sample::page] = {"shop", "default", "Page", "", "web", "later", true};
  add_at_once(3);
  EXPECT_NEAR(with({"work-manager later max-threads-constraint=One"}, "later").mean_wait_ms, 100, 1);
  EXPECT_THAT(result_with({"work-manager later capacity=Two"}).warnings, Contains(HasSubstr("from default to later")));
}

TEST_F(Rehearsals, AWorkManagersPartIsSetThroughIt) {
  add_at_once(5);
  EXPECT_EQ(with({"work-manager shop/api capacity.count=4"}).refused, 1);
  EXPECT_EQ(with({"work-manager api capacity=Two", "work-manager api capacity.count=3"}).refused, 2);
}

TEST_F(Rehearsals, AContextClassKnowsOnlyWhoHadSignedIn) {
  for (std::uint32_t task = 0; task < 40; ++task) {
    sample.add(0ms, 10ms, {}, task % 2).key(KeySource::Kind::user) = task % 2;
  }
  sample.origins[Sample::job] = {"shop", "api", "Signed in", "", "web", "api", true};
  const auto with_case = [this](const std::string& who) {
    return result_with({one_thread, "fair-share-request-class High fair-share=1000",
                        "context-request-class Who " + who + "=High", "work-manager api context-request-class=Who"});
  };
  const auto components = with_case("group:users").summaries.at({"shop", "api"}).components;
  EXPECT_LT(2 * components.at("Signed in").mean_wait_ms, components.at("Page").mean_wait_ms);
  EXPECT_THAT(with_case("group:users").warnings, testing::IsEmpty());
  EXPECT_THAT(with_case("group:gold").warnings, Contains(HasSubstr("new case for gold matches no task")));
}

TEST_F(Rehearsals, WarnOfACapacityForDeferredReplies) {
  sample.add(0ms, 1ms).is_deferred = true;
  EXPECT_THAT(result_with({"work-manager api capacity=Two"}).warnings, Contains(HasSubstr("api would refuse more")));
}

TEST_F(Rehearsals, OnlyTheTasksSinceTheLastChangeCountButTheirBacklogDelaysThem) {
  sample.add(0ms, 10ms);
  sample.add(50ms, 100ms);
  sample.changed_at = sample.began + 60ms;
  sample.add(70ms, 10ms);
  const Summary summary = with({one_thread});
  EXPECT_EQ(summary.completed, 1);
  EXPECT_NEAR(summary.mean_wait_ms, 80, 1);
  EXPECT_THAT(Traffic{sample}.left_out(), Contains(HasSubstr("before the last change")));
}

TEST_F(Rehearsals, NameTheWorkThatTheyLeaveOut) {
  sample.origins[Sample::job].is_declared = false;
  sample.add(0ms, 1ms, {}, Sample::job);
  sample.add(0ms, 0ms).refusal = Refusal::capacity;
  EXPECT_THAT(Traffic{sample}.left_out(), testing::ElementsAre(HasSubstr("1 task under api of shop: none of their"),
                                                               HasSubstr("1 task under jobs of shop")));
}

TEST_F(Rehearsals, SayWhenTheyAreNotToBeTrusted) {
  const auto fidelity = [this] { return boost::json::serialize(rehearse(sample, {}).at("fidelity").at("text")); };
  sample.add(0ms, 10ms);
  EXPECT_THAT(fidelity(), testing::Not(HasSubstr("do not trust")));
  sample.lost = 5;
  EXPECT_THAT(fidelity(), HasSubstr("has lost 5 tasks of its period. That is far off, so do not trust"));
  sample.lost = 0;
  sample.tasks.front().wait = 500ms;  // which no setting explains
  EXPECT_THAT(fidelity(), testing::ContainsRegex("mean wait of api in shop: 500.0 ms recorded.*do not trust"));
  sample.changed_at = sample.ended;
  EXPECT_THAT(fidelity(), HasSubstr("recorded figures are of the old settings"));
}

}  // namespace
}  // namespace reeve::rehearsal
