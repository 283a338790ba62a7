#include "tests/server/deployment/fixture/in_process_server.hpp"
#include "tests/server/threads/waiting.hpp"

namespace reeve::deployment {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using threads::eventually;

using LifeCycleTest = InProcessServer;

TEST_F(LifeCycleTest, ADeployedApplicationIsStoredStartedAndReachable) {
  EXPECT_EQ(deploy("shop", "v1").error, "");
  EXPECT_EQ(state_of("shop"), "running");
  EXPECT_EQ(call("shop"), "v1");
  EXPECT_THAT(stored_files("shop"), ElementsAre("1", "manifest.json"));
  EXPECT_THAT(deploy("shop", "v2").error, HasSubstr("already deployed"));
  EXPECT_THAT(events_.all(), ElementsAre("start v1", "call v1"));
}

TEST_F(LifeCycleTest, AFailedFirstStartLeavesNothing) {
  events_.fail("start v1");
  const Outcome outcome = deploy("shop", "v1");
  EXPECT_THAT(outcome.error, HasSubstr("it is not deployed"));
  EXPECT_THAT(outcome.diagnostics, HasSubstr("failing on purpose"));
  EXPECT_EQ(state_of("shop"), "none");
  EXPECT_THAT(stored_files("shop"), IsEmpty());
  EXPECT_TRUE(eventually([&] { return loaded_versions().empty(); }));
}

TEST_F(LifeCycleTest, TheOldVersionServesUntilTheNewOneHasStarted) {
  deploy("shop", "v1");
  events_.hold("start v2");
  auto redeployment = run_in_background([&](Deployer& deployer) { deployer.redeploy(source("shop", "v2")); });
  events_.wait_for("start v2");
  EXPECT_EQ(call("shop"), "v1");
  EXPECT_THAT(run([](Deployer& deployer) { deployer.stop("shop", false); }).error, HasSubstr("shop is redeploying"));

  events_.allow("start v2");
  EXPECT_EQ(redeployment.get().error, "");
  EXPECT_EQ(call("shop"), "v2");
  EXPECT_THAT(events_.all(), ElementsAre("start v1", "start v2", "call v1", "stop v1", "call v2"));
}

TEST_F(LifeCycleTest, AFailedOrLateStartLeavesTheOldVersion) {
  deploy("shop", "v1");
  events_.fail("start v2");
  EXPECT_THAT(redeploy("shop", "v2").error, HasSubstr("the running version stays"));
  events_.hold("start v3");
  EXPECT_THAT(redeploy("shop", "v3", {.start = Duration::zero()}).diagnostics, HasSubstr("has not ended after 0 s"));
  EXPECT_EQ(call("shop"), "v1");
  EXPECT_THAT(stored_files("shop"), ElementsAre("1", "manifest.json"));
}

TEST_F(LifeCycleTest, ASecondRollbackUndoesTheFirstUnlessItNamesTheVersion) {
  const auto roll_back = [](Deployer& deployer) { deployer.roll_back("shop"); };
  deploy("shop", "v1");
  EXPECT_THAT(run(roll_back).error, HasSubstr("no previous version"));
  redeploy("shop", "v2");
  EXPECT_EQ(run(roll_back, {.expected_version = 2}).error, "");
  EXPECT_THAT(run(roll_back, {.expected_version = 2}).error, HasSubstr("is at version 1, not the expected 2"));
  EXPECT_EQ(call("shop"), "v1");
  EXPECT_EQ(run(roll_back).error, "");
  EXPECT_EQ(call("shop"), "v2");
}

TEST_F(LifeCycleTest, AStopLetsAcceptedCallsFinishAndRefusesNewOnes) {
  deploy("shop", "v1");
  events_.hold("call v1");
  auto running = call_in_background("shop");
  events_.wait_for("call v1");
  auto stop = run_in_background([](Deployer& deployer) { deployer.stop("shop", false); });
  EXPECT_TRUE(eventually([&] { return state_of("shop") == "stopped"; }));
  EXPECT_EQ(call("shop"), "refused");
  EXPECT_THAT(events_.all(), ElementsAre("start v1", "call v1"));

  events_.allow("call v1");
  EXPECT_EQ(running.get(), "v1");
  EXPECT_EQ(stop.get().error, "");
  EXPECT_THAT(loaded_versions(), IsEmpty());
  EXPECT_EQ(run([](Deployer& deployer) { deployer.start("shop"); }).error, "");
  EXPECT_THAT(events_.all(), ElementsAre("start v1", "call v1", "stop v1", "start v1"));
}

TEST_F(LifeCycleTest, AForcedStopRefusesWhatIsQueuedAndNamesWhatRuns) {
  deploy("shop", "v1");
  events_.hold("call v1");
  auto running = call_in_background("shop");
  events_.wait_for("call v1");
  auto queued = call_in_background("shop");
  const Executors& executors = life_cycle_.table().versions().at(0)->executors();
  EXPECT_TRUE(eventually([&] {
    return std::ranges::any_of(executors.list(),
                               [](const auto& each) { return each.executor->counters().pending == 1; });
  }));

  const Outcome outcome = stop_by_force("shop");
  EXPECT_EQ(outcome.error, "");
  EXPECT_THAT(outcome.diagnostics, HasSubstr("stays loaded until this ends"));
  EXPECT_EQ(queued.get(), "refused");
  EXPECT_THAT(loaded_versions(), ElementsAre(1));
  events_.allow("call v1");
  EXPECT_EQ(running.get(), "v1");
  events_.wait_for("stop v1");
}

TEST_F(LifeCycleTest, UndeployingRemovesEveryVersion) {
  deploy("shop", "v1");
  redeploy("shop", "v2");
  EXPECT_EQ(undeploy("shop").error, "");
  EXPECT_EQ(state_of("shop"), "none");
  EXPECT_EQ(call("shop"), "refused");
  EXPECT_THAT(stored_files("shop"), IsEmpty());
  EXPECT_THAT(loaded_versions(), IsEmpty());
  EXPECT_THAT(undeploy("shop").error, HasSubstr("no application 'shop' is deployed"));
}

TEST_F(LifeCycleTest, ANewNameMustBeUtf8) {
  DeployRequest request = source("shop", "v1");
  request.name = "caf\xe9";
  EXPECT_THAT(run([&](Deployer& deployer) { deployer.deploy(request); }).error, HasSubstr("not valid UTF-8"));
  EXPECT_THAT(life_cycle_.table().all(), IsEmpty());
  EXPECT_EQ(deploy("caf\xc3\xa9", "v1").error, "");
}

}  // namespace
}  // namespace reeve::deployment
