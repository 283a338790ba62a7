#include "server/support/read_mostly.hpp"

#include <array>
#include <functional>
#include <thread>
#include <utility>

#include <gtest/gtest.h>

namespace reeve {

TEST(ReadMostlyValue, NoReaderSeesHalfOfAChange) {
  using Pair = std::pair<int, int>;
  constexpr int changes = 200;
  ReadMostly<Pair> value;
  std::array<std::jthread, 3> readers;
  for (std::jthread& reader : readers) {
    reader = std::jthread{[&value] {
      for (Pair seen; seen.first < changes; std::this_thread::yield()) {
        seen = value.read(std::identity{});
        EXPECT_EQ(seen.first, seen.second);
      }
    }};
  }
  for (int change = 0; change < changes; ++change) {
    value.write([](Pair& pair) {
      ++pair.first;
      std::this_thread::yield();
      ++pair.second;
    });
  }
}

}  // namespace reeve
