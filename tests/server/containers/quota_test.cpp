#include "server/containers/quota.hpp"

#include <memory>
#include <vector>

#include <gmock/gmock.h>

#include "server/containers/boundary/handles.hpp"

namespace reeve::containers {
namespace {

class QuotaTest : public testing::Test {
 protected:
  std::shared_ptr<Quota> open(const char* application) {
    return std::make_shared<Quota>(resource_, accounts::Owner{application, 1});
  }

  static std::vector<Quota::Permit> take_all(Quota& quota) {
    std::vector<Quota::Permit> permits;
    try {
      for (;;) permits.push_back(quota.take());
    } catch (const Failure& failure) {
      EXPECT_EQ(failure.status(), REEVE_REJECTED);
      EXPECT_THAT(failure.what(), testing::HasSubstr("share of the server's widgets (1000 in all)"));
    }
    return permits;
  }

  CountedResource resource_{{"widgets", "pieces", ""}, 1000};
};

TEST_F(QuotaTest, OneVersionCannotTakeAllAndEveryPermitReturnsOnce) {
  auto bad = take_all(*open("bad"));  // the permits keep their quota open
  EXPECT_EQ(bad.size(), 900U);
  EXPECT_EQ(take_all(*open("good")).size(), 50U);
  bad.front() = {};
  EXPECT_EQ(resource_.statement().used, 899U);
  bad.clear();
  EXPECT_THAT(resource_.statement().accounts, testing::IsEmpty());
}

TEST_F(QuotaTest, AHandleCountsUntilItIsForgotten) {
  struct Nothing final : HandleTarget {
    bool receive(Call& /*call*/) override { return false; }
  };
  Handles handles{open("bad")};
  for (int count = 0; count < 899; ++count) handles.add(std::make_shared<Nothing>(), handles.reserve());
  const wire::Number last = handles.add(std::make_shared<Nothing>());
  EXPECT_THROW(handles.reserve(), Failure);
  handles.remove(last);
  EXPECT_NO_THROW(handles.reserve());
  handles.clear();
  EXPECT_EQ(resource_.statement().used, 0U);
}

}  // namespace
}  // namespace reeve::containers
