// `stop --force` and `undeploy` work whatever else is being done to an application.

#include "tests/server/deployment/fixture/in_process_server.hpp"
#include "tests/server/threads/waiting.hpp"

namespace reeve::deployment {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using threads::eventually;

class InterruptionTest : public InProcessServer {
 protected:
  std::future<Outcome> hanging_redeployment() {
    deploy("shop", "v1");
    events_.hold("start v2");
    auto outcome = run_in_background([this](Deployer& deployer) { deployer.redeploy(source("shop", "v2")); });
    events_.wait_for("start v2");
    return outcome;
  }
};

TEST_F(InterruptionTest, AForcedStopEndsARedeploymentWhoseStartHangs) {
  auto redeployment = hanging_redeployment();
  EXPECT_EQ(stop_by_force("shop").error, "");
  EXPECT_THAT(redeployment.get().diagnostics, HasSubstr("an operator's command came first"));
  EXPECT_EQ(state_of("shop"), "stopped");
  EXPECT_THAT(stored_files("shop"), ElementsAre("1", "manifest.json"));
}

TEST_F(InterruptionTest, SoDoesUndeploy) {
  auto redeployment = hanging_redeployment();
  EXPECT_EQ(undeploy("shop").error, "");
  EXPECT_NE(redeployment.get().error, "");
  EXPECT_THAT(stored_files("shop"), IsEmpty());

  // The hook returns at last, and its version does not come into service.
  events_.allow("start v2");
  events_.wait_for("stop v2");
  EXPECT_EQ(call("shop"), "refused");
}

TEST_F(InterruptionTest, ACommandThatIsRefusedInterruptsNothing) {
  auto redeployment = hanging_redeployment();
  const auto undeploy_shop = [](Deployer& deployer) { deployer.undeploy("shop"); };
  EXPECT_THAT(run(undeploy_shop, {.expected_version = 7}).error, HasSubstr("not the expected 7"));
  events_.allow("start v2");
  EXPECT_EQ(redeployment.get().error, "");
}

TEST_F(InterruptionTest, AHangingStartKeepsNoOtherApplicationWaiting) {
  auto redeployment = hanging_redeployment();
  EXPECT_EQ(deploy("blog", "b1").error, "");
  EXPECT_EQ(redeploy("blog", "b2").error, "");
  EXPECT_EQ(reload("<server><name>s</name><stuck-thread-max-time>99</stuck-thread-max-time></server>").error, "");
  EXPECT_EQ(undeploy("blog").error, "");
  events_.allow("start v2");
  EXPECT_EQ(redeployment.get().error, "");
}

TEST_F(InterruptionTest, UndeployEndsAFirstDeployment) {
  events_.hold("start v1");
  auto deployment = run_in_background([this](Deployer& deployer) { deployer.deploy(source("shop", "v1")); });
  events_.wait_for("start v1");
  EXPECT_EQ(undeploy("shop").error, "");
  EXPECT_THAT(deployment.get().error, HasSubstr("it is not deployed"));
  EXPECT_EQ(state_of("shop"), "none");
}

TEST_F(InterruptionTest, AForcedStopEndsTheDrainOfAnUndeployment) {
  deploy("shop", "v1");
  events_.hold("call v1");
  auto running = call_in_background("shop");
  events_.wait_for("call v1");
  auto undeployment =
      run_in_background([](Deployer& deployer) { deployer.undeploy("shop"); }, {.drain = std::chrono::hours{1}});
  EXPECT_TRUE(eventually([&] { return state_of("shop") == "undeploying"; }));
  EXPECT_THAT(undeploy("shop").error, HasSubstr("shop is undeploying"));
  EXPECT_EQ(stop_by_force("shop").error, "");
  EXPECT_THAT(undeployment.get().diagnostics, HasSubstr("stays loaded"));
  events_.allow("call v1");
  running.wait();
}

TEST_F(InterruptionTest, AForcedStopIsNotHeldUpByAReloadThatWaitsForAnotherApplication) {
  EXPECT_EQ(reload(app_deployment("blog", "b1")).error, "");
  events_.hold("start v1");
  const std::string both = app_deployment("blog", "b2") + app_deployment("shop", "v1");
  auto reloading = std::async(std::launch::async, [&] { return reload(both); });
  events_.wait_for("start v1");
  EXPECT_EQ(stop_by_force("blog").error, "");
  EXPECT_THAT(reloading.get().error, HasSubstr("nothing has changed"));
  EXPECT_EQ(state_of("blog"), "stopped");
  EXPECT_EQ(life_cycle_.store().find("blog").value().current.value().number, 1);
}

}  // namespace
}  // namespace reeve::deployment
