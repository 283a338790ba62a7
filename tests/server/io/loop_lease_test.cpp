#include "server/io/loop_lease.hpp"

#include <future>

#include "server/io/event_pool.hpp"
#include "tests/server/threads/fixtures.hpp"

namespace reeve::threads {
namespace {

/// The test's thread is the lease holder. Leases are asked for at times of the test's choosing.
class Leasing : public testing::Test {
 protected:
  std::shared_ptr<io::LoopLease> ask(io::EventLoop& owner, const std::vector<TimePoint>& times) {
    std::promise<std::shared_ptr<io::LoopLease>> answer;
    std::future<std::shared_ptr<io::LoopLease>> lease = answer.get_future();
    owner.post([this, &owner, times, answer = std::make_shared<decltype(answer)>(std::move(answer))] {
      std::shared_ptr<io::LoopLease> last;
      for (const TimePoint now : times) last = owner.request_lease(now, [] {}, [this] { ++returns; });
      answer->set_value(last);
    });
    return lease.get();
  }

  std::shared_ptr<io::LoopLease> take_lease() {
    later += 1h;
    return ask(loop, {later, later});
  }

  TimePoint later = Clock::now();
  std::atomic<int> returns{0};
  io::EventPool pool{{.allows_leases = true}};
  io::EventLoop& loop = pool.loop(0);
};

TEST_F(Leasing, TheHolderHandlesTheLoopsEvents) {
  // A lease may lapse before it has been used.
  EXPECT_TRUE(eventually([&] {
    const auto lease = take_lease();
    auto handler = std::make_shared<std::promise<std::thread::id>>();
    auto handled_by = handler->get_future();
    loop.post([this, handler] {
      EXPECT_EQ(io::EventLoop::current(), &loop);
      handler->set_value(std::this_thread::get_id());
    });
    while (!lease->is_over()) lease->run_pass();
    EXPECT_TRUE(eventually([&] { return returns.exchange(0) == 1; }));
    return handled_by.get() == std::this_thread::get_id();
  }));
  EXPECT_EQ(io::EventLoop::current(), nullptr);
}

TEST_F(Leasing, ALoopThatIsLeftAloneComesBackAndIsNotLeasedAgainAtOnce) {
  const TimePoint before = Clock::now();
  const auto lease = take_lease();
  ASSERT_TRUE(eventually([&] { return returns == 1; }));
  EXPECT_TRUE(lease->is_over());
  EXPECT_EQ(ask(loop, {before, before}), nullptr);
  EXPECT_NE(take_lease(), nullptr);
}

TEST_F(Leasing, ALeaseEndsWhenNothingHappens) {
  const auto lease = take_lease();
  while (!lease->is_over()) lease->run_pass();
  EXPECT_TRUE(eventually([&] { return returns == 1; }));
}

TEST_F(Leasing, ALeaseMayOutliveItsLoop) {
  std::shared_ptr<io::LoopLease> lease;
  {
    io::EventPool other{{.allows_leases = true}};
    lease = ask(other.loop(0), {later, later});
  }
  ASSERT_NE(lease, nullptr);
  EXPECT_TRUE(lease->is_over());
  lease->run_pass();
  lease->release();
}

TEST_F(Leasing, NoLeaseIsGrantedForLoneRequestsOrAgainstTheSettings) {
  EXPECT_EQ(ask(loop, {later, later + 2 * io::LoopLease::term}), nullptr);
  io::EventPool keeper;
  EXPECT_EQ(ask(keeper.loop(0), {later, later}), nullptr);
}

}  // namespace
}  // namespace reeve::threads
