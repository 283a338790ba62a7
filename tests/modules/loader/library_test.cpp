#include <dlfcn.h>

#include <latch>
#include <thread>

#include "tests/modules/loader/library_fixture.hpp"

namespace reeve::loader {

class Loading : public LibraryFixture {
 protected:
  /// Counts its calls from `start`, in a GNU unique symbol called `name`.
  std::filesystem::path build_counter(int start, const std::string& name = "next") const {
    return build(
        module_source("inline int " + name + "() { static int count = " + std::to_string(start) + "; return count++; }",
                      name + "()"));
  }
};

TEST_F(Loading, GivesEachVersionItsOwnCodeAndStatics) {
  const DynamicLibrary first{stage(build_counter(100))};
  EXPECT_EQ(ask(first), 100U);
  const std::filesystem::path file = build_counter(200);
  const DynamicLibrary second{stage(file)};
  const DynamicLibrary twin{stage(file)};
  EXPECT_EQ(ask(second), 200U);
  EXPECT_EQ(ask(twin), 200U);
  EXPECT_EQ(ask(first), 101U);
}

// The control for the test above.
TEST_F(Loading, WithoutStagingSharesStatics) {
  std::filesystem::rename(build_counter(100, "shared"), root / "first.so");
  std::filesystem::rename(build_counter(200, "shared"), root / "second.so");
  std::uint32_t expected = 100;
  for (const char* name : {"first.so", "second.so"}) {
    void* handle = ::dlopen((root / name).c_str(), RTLD_NOW | RTLD_LOCAL);
    ASSERT_NE(handle, nullptr);
    const auto entry = reinterpret_cast<reeve_entry_function>(::dlsym(handle, REEVE_ENTRY_SYMBOL));
    EXPECT_EQ(entry()->call(nullptr, 0, {}, {}), expected++);
  }
}

TEST_F(Loading, IsUntouchedByChangesToTheUsersFile) {
  const std::filesystem::path file = build_counter(7);
  const DynamicLibrary library{stage(file)};
  std::filesystem::resize_file(file, 0);
  EXPECT_EQ(ask(library), 7U);
}

TEST_F(Loading, AgainAndAgainLeavesNothingBehind) {
  const auto descriptors = [] { return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {}); };
  const std::filesystem::path file = build_counter(1);
  const auto before = descriptors();
  for (int round = 0; round < 20; ++round) {
    StagedLibrary staged = stage(file);
    try_out(staged);
    DynamicLibrary library{std::move(staged)};
    EXPECT_EQ(ask(library), 1U);
    EXPECT_TRUE(is_mapped(library.staged().path()));
    EXPECT_TRUE(std::filesystem::exists(library.staged().path()));
    EXPECT_TRUE(library.close());
    EXPECT_FALSE(is_mapped(library.staged().path()));
  }
  EXPECT_TRUE(std::filesystem::is_empty(copies));
  EXPECT_EQ(descriptors(), before);
}

TEST_F(Loading, SaysWhenALivingThreadKeepsTheLibrary) {
  const std::filesystem::path file =
      build(module_source("struct Cache { int hits = 0; ~Cache() {} }; thread_local Cache cache;", "++cache.hits"));
  DynamicLibrary joined{stage(file)};
  std::thread{[&] { ask(joined); }}.join();
  EXPECT_TRUE(joined.close());

  DynamicLibrary held{stage(file)};
  std::latch entered{1};
  std::latch closed{1};
  const std::jthread worker{[&] {
    ask(held);
    entered.count_down();
    closed.wait();
  }};
  entered.wait();
  EXPECT_FALSE(held.close());
  closed.count_down();
}

TEST_F(Loading, NeverUnmapsALibraryThatMayStillRun) {
  std::filesystem::path threaded;
  std::filesystem::path stuck;
  {
    DynamicLibrary first{stage(build(module_source("#include <pthread.h>\nauto start = &pthread_create;")))};
    DynamicLibrary second{stage(build(module_source()))};
    threaded = first.staged().path();
    stuck = second.staged().path();
    EXPECT_FALSE(first.close());
    second.abandon();
  }
  for (const auto& copy : {threaded, stuck}) {
    EXPECT_TRUE(is_mapped(copy));
    EXPECT_TRUE(std::filesystem::exists(copy));
  }
}

TEST_F(Loading, GivesEachVersionItsOwnLibraryOfOneName) {
  std::ofstream{root / "versions.map"} << "HELPER_1 { global: *; };";
  const std::string source = module_source("int helper();", "helper()");
  for (const char* naming : {"", "-Wl,-soname,libhelper.so.1 -Wl,--version-script,versions.map"}) {
    for (const char* linking : {"-Llib -lhelper -Wl,--disable-new-dtags,-rpath,$PWD/lib", "lib/libhelper.so"}) {
      build("int helper() { return 1; }", naming, "libhelper.so");
      const std::filesystem::path file = build(source, linking);
      const DynamicLibrary first{stage(file)};
      build("int helper() { return 2; }", naming, "libhelper.so");
      const DynamicLibrary second{stage(file)};
      std::filesystem::remove(root / "lib/libhelper.so");
      EXPECT_EQ(ask(first), 1U) << naming << linking;
      EXPECT_EQ(ask(second), 2U) << naming << linking;
    }
  }
}

TEST_F(Loading, UnwindsThroughALibraryWhoseNamesWereChanged) {
  build("void fail() { throw 42; }", "-Wl,-soname,libfail.so", "libfail.so");
  const std::string code = "void fail(); int run() { try { fail(); } catch (int code) { return code; } return 0; }";
  EXPECT_EQ(ask(DynamicLibrary{stage(build(module_source(code, "run()"), "-Llib -lfail"))}), 42U);
}

TEST_F(Loading, NeverUnmapsALibraryThatTheModuleNeeded) {
  std::filesystem::create_directory(root / "elsewhere");
  build("int kept() { return 3; }", "", "../elsewhere/libkept.so");
  DynamicLibrary library{
      stage(build(module_source("int kept();", "kept()"), "-Lelsewhere -lkept -Wl,-rpath,$PWD/elsewhere"))};
  EXPECT_EQ(ask(library), 3U);
  EXPECT_TRUE(library.close());
  EXPECT_TRUE(is_mapped("libkept"));
}

TEST_F(Loading, LetsAModuleUseItsOwnDefinitions) {
  // The C library has both symbols too.
  const std::filesystem::path file =
      build(module_source("extern \"C\" int rand() { return 40; } int opterr = 2;", "rand() + opterr"));
  EXPECT_EQ(ask(DynamicLibrary{stage(file)}), 42U);

  void* unstaged = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  ASSERT_NE(unstaged, nullptr);
  EXPECT_NE(reinterpret_cast<reeve_entry_function>(::dlsym(unstaged, REEVE_ENTRY_SYMBOL))()->call(nullptr, 0, {}, {}),
            42U);
  ::dlclose(unstaged);
}

TEST_F(Loading, ChecksTheAbiItself) {
  const std::filesystem::path file = build(module_source("", "0", "2, sizeof(reeve_module)"));
  EXPECT_THAT([&] { DynamicLibrary{stage(file)}; },
              testing::ThrowsMessage<LoadError>(testing::StartsWith("lib/shop.so: it was built for version 2")));
  EXPECT_TRUE(std::filesystem::is_empty(copies));
}

}  // namespace reeve::loader
