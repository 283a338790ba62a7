#include <cstddef>
#include <string>

#include <gmock/gmock.h>

#include "server/admin/why/application_answers.hpp"
#include "server/admin/why/resource_answers.hpp"

namespace reeve::admin {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

constexpr std::size_t mib = std::size_t{1} << 20U;

accounts::Statement bodies(std::size_t used, std::size_t available) {
  return {.resource = {"request-bodies", "bytes", "max-body-memory"},
          .total = 1000 * mib,
          .used = used + mib,
          .accounts = {{.owner = {"good", 1}, .used = mib, .available = 40 * mib},
                       {.owner = {"bad", 3}, .used = used, .available = available}}};
}

TEST(ExhaustedAccount, NamesTheHoldersAndTheSetting) {
  const Answer answer = exhausted_account_answer(bodies(890 * mib, 9 * mib), {"bad", 3}).value_or(Answer{});
  EXPECT_EQ(answer.limit, "request-bodies");
  EXPECT_THAT(answer.reason, HasSubstr("bad holds 890.0 MiB, and may take only 9.0 MiB more"));
  EXPECT_THAT(answer.holders, ElementsAre(Field(&scheduler::Holder::application, "bad"),
                                          Field(&scheduler::Holder::application, "good")));
  EXPECT_THAT(answer.remedy, HasSubstr("raise max-body-memory, or find out why bad holds so much"));
}

TEST(ExhaustedAccount, IsNotReportedForOthersOrWhileThereIsRoom) {
  EXPECT_FALSE(exhausted_account_answer(bodies(890 * mib, 9 * mib), {"good", 1}));
  EXPECT_FALSE(exhausted_account_answer(bodies(890 * mib, 9 * mib), {"bad", 4}));
  EXPECT_FALSE(exhausted_account_answer(bodies(500 * mib, 399 * mib), {"bad", 3}));
}

TEST(ExhaustedAccount, WithoutAVersionCountsForEveryVersion) {
  const accounts::Statement sessions{.resource = {"sessions", "bytes", ""}, .accounts = {{.owner = {"shop"}}}};
  EXPECT_TRUE(exhausted_account_answer(sessions, {"shop", 7}));
}

TEST(WithObstacles, NothingSaysThatItIsClear) {
  const Answer clear{.kind = "work-manager", .reason = std::string{nothing_holds_it_back} + " It has 2 running."};
  const Answer obstacle{.kind = "resource", .name = "timers", .limit = "timers"};
  EXPECT_THAT(with_obstacles({clear}, {}), ElementsAre(Field(&Answer::reason, clear.reason)));
  EXPECT_THAT(with_obstacles({clear}, {obstacle, obstacle}),
              ElementsAre(Field(&Answer::limit, "timers"),
                          Field(&Answer::reason, "It is within its own limits. It has 2 running.")));
}

TEST(ApplicationStateAnswer, OnlyARunningApplicationIsClear) {
  using State = deployment::ApplicationState;
  EXPECT_FALSE(application_state_answer("shop", State::running, ""));
  EXPECT_EQ(application_state_answer("shop", State::starting, "").value_or(Answer{}).limit, "starting");
  EXPECT_EQ(application_state_answer("shop", State::failed, "no licence").value_or(Answer{}).reason,
            "Requests are refused: it is failed: no licence.");
}

}  // namespace
}  // namespace reeve::admin
