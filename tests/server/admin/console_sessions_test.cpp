#include "server/admin/port/console_sessions.hpp"

#include <chrono>
#include <string>

#include <gmock/gmock.h>

namespace reeve::admin {
namespace {

using namespace std::chrono_literals;

TEST(ConsoleSessions, ASessionEndsAfterTwelveHoursWithoutACall) {
  ConsoleSessions sessions;
  const TimePoint start;
  const std::string token = sessions.begin({"ann", "hash"}, start);
  EXPECT_TRUE(sessions.resume(token, start + 11h));
  EXPECT_TRUE(sessions.resume(token, start + 22h));
  EXPECT_FALSE(sessions.resume(token, start + 34h));
}

TEST(ConsoleSessions, ATicketWorksOnceAndForTenMinutes) {
  ConsoleSessions sessions;
  const TimePoint start;
  const std::string used = sessions.issue_ticket(start);
  const std::string late = sessions.issue_ticket(start);
  EXPECT_TRUE(sessions.redeem(used, start + 9min));
  EXPECT_FALSE(sessions.redeem(used, start + 9min));
  EXPECT_FALSE(sessions.redeem(late, start + 10min));
}

}  // namespace
}  // namespace reeve::admin
