// What work inherits from the code that submits it.
#include <future>
#include <memory>
#include <string>

#include <gtest/gtest.h>

#include "descriptors/model/application.hpp"
#include "server/threads/dedicated_executor.hpp"
#include "server/threads/submit_function.hpp"
#include "server/threads/workers.hpp"

namespace reeve::containers {
namespace {

class Inheritance : public testing::Test {
 protected:
  struct Seen {
    CallContext context;
    std::string work_manager;
  };

  /// Runs `function` on another thread, under a work manager of that name, and returns its result.
  template <typename Function>
  Seen run_under(const std::string& work_manager, const CallContext& context, Function function) {
    const auto executor = std::make_shared<threads::DedicatedExecutor>(workers_, ThreadFactory{{.group = "test"}},
                                                                       work_manager, "shop", true);
    const auto result = std::make_shared<std::promise<Seen>>();
    threads::submit_function(
        executor, {}, "test", [result, function] { result->set_value(function()); }, {},
        threads::WhenFull::leave_waiting, context);
    return result->get_future().get();
  }

  static Seen look() { return {CallContext::current(), std::string{CallScope::current_work_manager()}}; }

  const descriptors::Naming bean_names_;
  const CallContext ann_{.caller = std::make_shared<const Caller>(Caller{"ann", {}}), .naming = &bean_names_};
  threads::Workers workers_;
};

TEST_F(Inheritance, TheWholeContextFollowsWorkFromHopToHopButTheWorkManagerDoesNot) {
  const Seen seen = run_under("first", ann_, [this] { return run_under("second", CallContext::current(), look); });
  EXPECT_EQ(seen.context.caller, ann_.caller);
  EXPECT_EQ(seen.context.naming, &bean_names_);
  EXPECT_EQ(seen.work_manager, "second");
}

TEST_F(Inheritance, ATaskThatIsGivenNoContextInheritsNothing) {
  const Seen seen = run_under("first", ann_, [this] { return run_under("housekeeping", {}, look); });
  EXPECT_EQ(seen.context.caller, nullptr);
  EXPECT_EQ(seen.context.naming, nullptr);
}

}  // namespace
}  // namespace reeve::containers
