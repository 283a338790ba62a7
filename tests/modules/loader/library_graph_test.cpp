#include "modules/loader/library_graph.hpp"

#include <functional>

#include "tests/modules/loader/library_fixture.hpp"

namespace reeve::loader {

class Graph : public LibraryFixture {
 protected:
  std::string reason_for(const std::string& declarations, const std::string& flags = "") const {
    return LibraryGraph{root, {build(module_source(declarations), flags)}}.process_needs().reason;
  }
};

TEST_F(Graph, GivesAProcessOnlyToWhatBringsProcessWideState) {
  EXPECT_EQ(reason_for("#include <math.h>\ndouble f(double x) { if (x < 0) throw 1; return sin(x); }", "-pthread"), "");
  EXPECT_EQ(reason_for("", "-Wl,--no-as-needed -lz"), "lib/shop.so needs libz.so.1");
  EXPECT_EQ(reason_for("#include <pthread.h>\nauto f = &pthread_create;"), "lib/shop.so starts threads");
  EXPECT_EQ(reason_for("#include <stdio.h>\nauto f = &popen;"), "lib/shop.so starts programs, with popen()");
  EXPECT_EQ(reason_for("#include <sys/select.h>\nauto f = &select;"), "lib/shop.so calls select()");
}

TEST_F(Graph, TellsModulesFromTheLibrariesThatTheyNeed) {
  const auto inner = build("int inner() { return 1; }", "", "libinner.so");
  const auto outer = build("int inner(); int outer() { return inner(); }", "-Llib -linner", "libouter.so");
  const auto spare = build("int spare;", "", "libspare.so");
  const auto module = build(module_source("int outer();", "outer()"), "-Llib -louter");
  const LibraryGraph graph{root, {inner, outer, spare, module}};
  EXPECT_EQ(graph.role_of(module), LibraryRole::module);
  EXPECT_EQ(graph.role_of(outer), LibraryRole::needed);
  EXPECT_EQ(graph.role_of(inner), LibraryRole::needed);
  EXPECT_EQ(graph.role_of(spare), LibraryRole::unused);
  EXPECT_TRUE(graph.outside_libraries(std::identity{}).empty());
}

TEST_F(Graph, FindsWhatRunPathsReachOutsideTheSystemsFolders) {
  std::filesystem::create_directories(root / "tree/deep");
  build("int inner() { return 1; }", "", "../tree/deep/libinner.so");
  build("int inner(); int outer() { return inner(); }", "-Ltree/deep -linner '-Wl,-rpath,$ORIGIN/deep'",
        "../tree/libouter.so");
  const auto module = build(module_source("int outer();", "outer()"),
                            "-Ltree -louter -Wl,--no-as-needed -lz '-Wl,-rpath,$ORIGIN/../tree' "
                            "-Wl,-rpath,/usr/lib/$(g++ -print-multiarch)");
  const auto outside = LibraryGraph{root / "lib", {module}}.outside_libraries(std::identity{});
  ASSERT_EQ(outside.size(), 2U);
  EXPECT_EQ(outside[0].source, root / "tree/libouter.so");
  EXPECT_EQ(outside[1].source, root / "tree/deep/libinner.so");
  EXPECT_EQ(outside[1].destination, root / "lib/libinner.so");
}

}  // namespace reeve::loader
