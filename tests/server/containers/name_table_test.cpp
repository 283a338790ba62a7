#include "server/containers/name_table.hpp"

#include <array>
#include <atomic>
#include <string>
#include <thread>

#include <gtest/gtest.h>

namespace reeve::containers {
namespace {

struct NamedVersion {
  Gate gate;
};

using VersionTable = NameTable<NamedVersion>;

TEST(NameTable, APathMatchesTheLongestNameInWholeSegments) {
  VersionTable table;
  NamedVersion root;
  NamedVersion shop;
  NamedVersion admin;
  table.publish("root", {{"", &root}}, &root.gate);
  table.publish("shop", {{"/shop", &shop}}, &shop.gate);
  table.publish("admin", {{"/shop/admin", &admin}}, &admin.gate);
  EXPECT_EQ(table.enter_by_prefix("/shop").target, &shop);
  EXPECT_EQ(table.enter_by_prefix("/shop/administer").target, &shop);
  EXPECT_EQ(table.enter_by_prefix("/shop/admin/users").target, &admin);
  EXPECT_EQ(table.enter_by_prefix("/shopping").target, &root);
  EXPECT_EQ(table.enter_by_prefix("/shop" + std::string(10'000, '/')).target, &shop);
  EXPECT_EQ(table.enter("/shop/cart").target, nullptr);
}

TEST(NameTable, AStoppedApplicationKeepsItsNamesAndAnUndeployedOneDoesNot) {
  VersionTable table;
  table.publish("shop", {{"/shop", nullptr}}, nullptr);
  EXPECT_EQ(table.enter("/shop").stopped_application, "shop");
  EXPECT_EQ(table.rival_for("/shop", "blog"), "shop");
  EXPECT_FALSE(table.rival_for("/shop", "shop"));

  table.publish("shop", {}, nullptr);
  EXPECT_EQ(table.enter("/shop").stopped_application, "");
  EXPECT_FALSE(table.rival_for("/shop", "blog"));
}

TEST(NameTable, NoCallIsRefusedWhileVersionsReplaceEachOther) {
  VersionTable table;
  std::array<NamedVersion, 200> versions;
  table.publish("shop", {{"/shop", versions.data()}}, &versions[0].gate);
  std::atomic<int> calls{0};
  std::atomic<int> refused{0};
  const std::jthread client{[&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++calls) {
      if (table.enter("/shop").target == nullptr) ++refused;
    }
  }};
  while (calls == 0) std::this_thread::yield();
  for (std::size_t next = 1; next < versions.size(); ++next) {
    table.publish("shop", {{"/shop", &versions.at(next)}}, &versions.at(next).gate);
    ASSERT_TRUE(versions.at(next - 1).gate.drain());
  }
  EXPECT_EQ(refused, 0);
}

}  // namespace
}  // namespace reeve::containers
