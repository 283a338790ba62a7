#include "server/resources/users/password_hasher.hpp"

#include <crypt.h>

#include <array>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <gmock/gmock.h>

#include "server/resources/users/password.hpp"
#include "tests/server/support/failures.hpp"

namespace reeve::resources {
namespace {

std::string setting_for(const char* method, unsigned long cost) {
  std::array<char, CRYPT_GENSALT_OUTPUT_SIZE> setting{};
  return crypt_gensalt_rn(method, cost, nullptr, 0, setting.data(), setting.size());
}

TEST(PasswordHasher, TakesOnlyTheCostsThatItNames) {
  for (unsigned long cost = 1; cost <= 11; ++cost) EXPECT_EQ(has_bounded_cost(setting_for("$y$", cost)), cost <= 7);
  for (unsigned long cost = 4; cost <= 31; ++cost) EXPECT_EQ(has_bounded_cost(setting_for("$2b$", cost)), cost <= 14);
  EXPECT_THAT(testing::error_of([] { PasswordHasher{}.matches("a", setting_for("$7$", 0)); }),
              ::testing::HasSubstr("must be yescrypt"));
}

TEST(PasswordHasher, ChecksAHashFromAnotherSystem) {
  const auto scratch = std::make_unique<crypt_data>();
  const std::string hash = crypt_r("open", setting_for("$2y$", 4).c_str(), scratch.get());
  EXPECT_TRUE(PasswordHasher{}.matches("open", hash));
  EXPECT_FALSE(PasswordHasher{}.matches("shut", hash));
}

TEST(PasswordHasher, MoreCallersThanTurnsAllGetTheirAnswers) {
  PasswordHasher hasher;
  const std::string hash = hasher.hash("0");
  std::vector<std::jthread> callers(PasswordHasher::most_at_once + 2);
  for (std::size_t n = 0; n < callers.size(); ++n) {
    callers[n] = std::jthread{[&, n] { EXPECT_EQ(hasher.matches(std::to_string(n), hash), n == 0); }};
  }
}

}  // namespace
}  // namespace reeve::resources
