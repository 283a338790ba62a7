#include "server/io/loop_lease.hpp"

#include <future>

#include "server/io/event_pool.hpp"
#include "tests/server/threads/fixtures.hpp"

namespace reeve::threads {
namespace {

/// The test's thread is the borrower. Loans are asked for at times of the test's choosing.
class Lending : public testing::Test {
 protected:
  std::shared_ptr<io::LoopLease> ask(io::EventLoop& lender, const std::vector<TimePoint>& times) {
    std::promise<std::shared_ptr<io::LoopLease>> answer;
    std::future<std::shared_ptr<io::LoopLease>> loan = answer.get_future();
    lender.post([this, &lender, times, answer = std::make_shared<decltype(answer)>(std::move(answer))] {
      std::shared_ptr<io::LoopLease> last;
      for (const TimePoint now : times) last = lender.lend(now, [] {}, [this] { ++returns; });
      answer->set_value(last);
    });
    return loan.get();
  }

  std::shared_ptr<io::LoopLease> borrow() {
    later += 1h;
    return ask(loop, {later, later});
  }

  TimePoint later = Clock::now();
  std::atomic<int> returns{0};
  io::EventPool pool{{.lends_loops = true}};
  io::EventLoop& loop = pool.loop(0);
};

TEST_F(Lending, ABorrowerHandlesTheLoopsEvents) {
  // A loan may lapse before it has been used.
  EXPECT_TRUE(eventually([&] {
    const auto loan = borrow();
    auto handler = std::make_shared<std::promise<std::thread::id>>();
    auto handled_by = handler->get_future();
    loop.post([this, handler] {
      EXPECT_EQ(io::EventLoop::current(), &loop);
      handler->set_value(std::this_thread::get_id());
    });
    while (!loan->is_over()) loan->run_pass();
    EXPECT_TRUE(eventually([&] { return returns.exchange(0) == 1; }));
    return handled_by.get() == std::this_thread::get_id();
  }));
  EXPECT_EQ(io::EventLoop::current(), nullptr);
}

TEST_F(Lending, ALoopThatIsLeftAloneComesBackAndIsNotLentAgainAtOnce) {
  const TimePoint before = Clock::now();
  const auto loan = borrow();
  ASSERT_TRUE(eventually([&] { return returns == 1; }));
  EXPECT_TRUE(loan->is_over());
  EXPECT_EQ(ask(loop, {before, before}), nullptr);
  EXPECT_NE(borrow(), nullptr);
}

TEST_F(Lending, ALoanEndsWhenNothingHappens) {
  const auto loan = borrow();
  while (!loan->is_over()) loan->run_pass();
  EXPECT_TRUE(eventually([&] { return returns == 1; }));
}

TEST_F(Lending, ALoanMayOutliveItsLoop) {
  std::shared_ptr<io::LoopLease> loan;
  {
    io::EventPool other{{.lends_loops = true}};
    loan = ask(other.loop(0), {later, later});
  }
  ASSERT_NE(loan, nullptr);
  EXPECT_TRUE(loan->is_over());
  loan->run_pass();
  loan->give_back();
}

TEST_F(Lending, NothingIsLentForLoneRequestsOrAgainstTheSettings) {
  EXPECT_EQ(ask(loop, {later, later + 2 * io::LoopLease::term}), nullptr);
  io::EventPool keeper;
  EXPECT_EQ(ask(keeper.loop(0), {later, later}), nullptr);
}

}  // namespace
}  // namespace reeve::threads
