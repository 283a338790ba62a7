#include "server/support/call_context.hpp"

#include <memory>
#include <thread>

#include <gtest/gtest.h>

namespace reeve {
namespace {

CallContext context_of(const char* user) { return {.caller = std::make_shared<const Caller>(Caller{user, {}})}; }

TEST(CallScopeTest, AnInnerScopeChangesTheContextAndKeepsTheNamesOfTheTask) {
  {
    const CallScope task{context_of("ann"), "shop", "orders"};
    {
      const CallScope inner{context_of("bob")};
      EXPECT_EQ(CallContext::current().caller->user, "bob");
      EXPECT_EQ(CallScope::current_application(), "shop");
      EXPECT_EQ(CallScope::current_work_manager(), "orders");
    }
    EXPECT_EQ(CallContext::current().caller->user, "ann");
  }
  EXPECT_EQ(CallContext::current().caller, nullptr);
  EXPECT_EQ(CallScope::current_application(), "");
}

TEST(CallScopeTest, AnotherThreadSeesNothingOfIt) {
  const CallScope task{context_of("ann"), "shop", "orders"};
  std::thread{[] {
    EXPECT_EQ(CallContext::current().caller, nullptr);
    EXPECT_EQ(CallScope::current_work_manager(), "");
  }}.join();
}

TEST(CallScopeTest, WhatADerivedScopeAddsIsNotInherited) {
  struct Marked final : CallScope {
    using CallScope::CallScope;
  };
  const Marked marked{context_of("ann")};
  EXPECT_EQ(CallScope::current_as<Marked>(), &marked);

  const CallScope inner{CallContext::current()};
  EXPECT_EQ(CallScope::current_as<Marked>(), nullptr);
  EXPECT_EQ(CallContext::current().caller->user, "ann");
}

}  // namespace
}  // namespace reeve
