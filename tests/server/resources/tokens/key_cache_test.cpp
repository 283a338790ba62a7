#include "server/resources/tokens/key_cache.hpp"

#include <thread>

#include <gmock/gmock.h>

#include "tests/server/support/failures.hpp"
#include "tests/server/threads/captured_log.hpp"

namespace reeve::resources {
namespace {

using namespace std::chrono_literals;

/// A load runs at once, or is held until the test runs it. Waits would last an hour, so a wrong one hangs the test.
class KeyCaching : public ::testing::Test {
 public:
  void start(Duration longest_wait = 1h) {
    const auto load = [this] {
      ++loads;
      return is_down ? throw std::runtime_error{"it is down"} : text;
    };
    const auto background = [this](std::function<void()> function) {
      holds_loads ? void(held = std::move(function)) : function();
      return true;
    };
    cache = std::make_shared<KeyCache>(TokenKeySource{"the source", load}, std::vector<std::string>{"HS256"},
                                       KeyCacheTimes{60s, 5s, longest_wait}, background, log.logger());
    cache->load_first(began);
  }

  static char key_in(const KeyCache::Keys& keys) { return keys.set->keys.at(0).verifying_key.front(); }
  KeyCache::Keys ask_for_newer(TimePoint now) const { return cache->newer_than(cache->current(now), now); }

  const TimePoint began{1h};
  std::string text = std::string(32, 'a');
  bool is_down = false;
  bool holds_loads = false;
  int loads = 0;
  threads::CapturedLog log;
  std::function<void()> held;
  std::shared_ptr<KeyCache> cache;
};

TEST_F(KeyCaching, OldKeysServeWhileNewOnesAreLoaded) {
  start();
  const auto first = cache->keys_if_no_load_due(began + 59s);
  ASSERT_TRUE(first);
  EXPECT_FALSE(cache->keys_if_no_load_due(began + 60s));
  holds_loads = true;
  text = std::string(32, 'b');
  EXPECT_EQ(cache->current(began + 60s).set, first);
  EXPECT_EQ(cache->keys_if_no_load_due(began + 61s), first);
  held();
  EXPECT_EQ(key_in(cache->current(began + 61s)), 'b');
  EXPECT_EQ(loads, 2);
}

TEST_F(KeyCaching, UnchangedTextKeepsTheSameSet) {
  start();
  const auto first = cache->keys_if_no_load_due(began);
  cache->current(began + 60s);
  EXPECT_EQ(loads, 2);
  EXPECT_EQ(cache->keys_if_no_load_due(began + 119s), first);
}

TEST_F(KeyCaching, AfterAQuietSpellTheOldKeysAreNotUsed) {
  start();
  text = std::string(32, 'b');
  EXPECT_EQ(key_in(cache->current(began + 120s)), 'b');
}

TEST_F(KeyCaching, UnknownKeysCauseOneLoadInTheRetryTime) {
  start();
  text = std::string(32, 'b');
  EXPECT_EQ(key_in(ask_for_newer(began)), 'b');
  for (auto now = began; now < began + 5s; now += 10ms) EXPECT_TRUE(ask_for_newer(now).is_confirmed);
  EXPECT_EQ(loads, 2);
  ask_for_newer(began + 5s);
  EXPECT_EQ(loads, 3);
}

TEST_F(KeyCaching, CallersWaitForTheLoadThatIsRunning) {
  start();
  holds_loads = true;
  text = std::string(32, 'b');
  const KeyCache::Keys tried = cache->current(began + 60s);
  std::vector<std::jthread> callers;
  callers.reserve(4);
  while (callers.size() < 4)
    callers.emplace_back([&] { EXPECT_EQ(key_in(cache->newer_than(tried, began + 60s)), 'b'); });
  held();
  callers.clear();
}

TEST_F(KeyCaching, AWaitEndsThoughTheLoadDoesNot) {
  start(10ms);
  holds_loads = true;
  const KeyCache::Keys keys = ask_for_newer(began);
  EXPECT_EQ(key_in(keys), 'a');
  EXPECT_FALSE(keys.is_confirmed);
}

TEST_F(KeyCaching, AFailingSourceKeepsItsKeysAndHoldsNoOtherCaller) {
  start();
  is_down = true;
  for (const auto age : {60s, 61s, 65s}) cache->current(began + age);
  EXPECT_EQ(loads, 3);
  EXPECT_THAT(log.lines(), ::testing::ElementsAre("cannot use the token keys at the source: it is down"));

  holds_loads = true;
  cache->current(began + 1h);
  const KeyCache::Keys keys = ask_for_newer(began + 1h);
  EXPECT_EQ(key_in(keys), 'a');
  EXPECT_FALSE(keys.is_confirmed);
  is_down = false;
  held();
  EXPECT_TRUE(cache->current(began + 1h).is_confirmed);
}

TEST_F(KeyCaching, DamagedKeysAreIgnoredButAnEmptySetRevokesAll) {
  start();
  text = "short";
  EXPECT_EQ(key_in(ask_for_newer(began)), 'a');
  text = R"({"keys": []})";
  EXPECT_TRUE(ask_for_newer(began + 5s).set->keys.empty());
}

TEST_F(KeyCaching, ASourceThatIsDownAtTheStartIsTriedAgain) {
  is_down = true;
  EXPECT_THAT(testing::error_of([this] { start(); }), ::testing::HasSubstr("it is down"));
  is_down = false;
  EXPECT_EQ(key_in(ask_for_newer(began)), 'a');
}

}  // namespace
}  // namespace reeve::resources
