#include <csignal>

#include "tests/modules/loader/library_fixture.hpp"

namespace reeve::loader {

using testing::AllOf;
using testing::HasSubstr;

class Trial : public LibraryFixture {
 protected:
  std::filesystem::path loading_runs(const std::string& statements, const std::string& includes = "") const {
    return build(module_source(includes + "\nstatic int ran = [] { " + statements + "; return 0; }();"));
  }
};

TEST_F(Trial, NamesAMissingSymbolAsTheUserWroteIt) {
  EXPECT_THAT(refusal(build(module_source("namespace shop { int total(int, char); }", "shop::total(1, 2)"))),
              HasSubstr("undefined symbol: shop::total(int, char)"));
  EXPECT_THAT(refusal(build(module_source("extern \"C\" int f();", "f()"))), HasSubstr("undefined symbol: f."));
}

TEST_F(Trial, NamesAMissingLibrary) {
  const std::filesystem::path helper = build("int helper() { return 1; }", "", "libreevehelper.so");
  const std::filesystem::path file = build(module_source("int helper();", "helper()"), "-Llib -lreevehelper");
  std::filesystem::remove(helper);
  EXPECT_THAT(refusal(file), HasSubstr("libreevehelper.so: cannot open"));
}

TEST_F(Trial, RefusesAnotherAbi) {
  EXPECT_THAT(refusal(build(module_source("", "0", "99, sizeof(reeve_module)"))), HasSubstr("built for version 99"));
  EXPECT_THAT(refusal(build(module_source("", "0", "REEVE_ABI_MAJOR, 8"))), HasSubstr("incomplete"));
  EXPECT_THAT(refusal(build("extern \"C\" void* reeve_module_entry() { return nullptr; }")), HasSubstr("no module"));
}

TEST_F(Trial, SurvivesWhateverLoadingDoes) {
  EXPECT_THAT(refusal(loading_runs("signal(SIGSEGV, SIG_DFL); raise(SIGSEGV)")),
              HasSubstr("crashed (Segmentation fault) while being loaded"));
  EXPECT_THAT(refusal(loading_runs("syscall(SYS_exit_group, 0)", "#include <sys/syscall.h>")),
              HasSubstr("exited with status 0 while being loaded"));
  EXPECT_THAT(refusal(loading_runs("throw std::runtime_error{\"no\\nlicence\"}", "#include <stdexcept>")),
              AllOf(HasSubstr("crashed (Aborted)"), HasSubstr("no licence")));
  EXPECT_THAT(refusal(loading_runs("for (;;) pause()"), std::chrono::milliseconds(100)), HasSubstr("hung for 100 ms"));
  EXPECT_EQ(refusal(loading_runs("for (int i = 0; i < 20000; ++i) write(1, \"refused\\n\", 8)")), "accepted");
}

TEST_F(Trial, CoversUnloading) {
  EXPECT_THAT(refusal(build(module_source("static struct Last { ~Last() { raise(SIGABRT); } } last;"))),
              HasSubstr("while being unloaded"));
}

TEST_F(Trial, InheritsNoDescriptorAndNoSignalSetting) {
  const std::filesystem::path file = loading_runs(R"(
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, nullptr, &blocked);
    if (sigismember(&blocked, SIGUSR1)) _exit(1);
    if (signal(SIGUSR2, SIG_DFL) == SIG_IGN) _exit(2);
    if (close(100) == 0) _exit(3))");
  sigset_t blocked;
  ::sigemptyset(&blocked);
  ::sigaddset(&blocked, SIGUSR1);
  ::pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  const auto usual = ::signal(SIGUSR2, SIG_IGN);
  ASSERT_EQ(::dup2(STDERR_FILENO, 100), 100);

  EXPECT_EQ(refusal(file), "accepted");

  ::close(100);
  ::signal(SIGUSR2, usual);
  ::pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);
}

TEST_F(Trial, DoesNotBlameTheLibraryForABrokenCommand) {
  const StagedLibrary staged = stage(build(module_source()));
  const auto with = [&](const std::string& program) {
    return [&, program] { try_library(staged, {program}, std::chrono::seconds(30)); };
  };
  EXPECT_THAT(with(root / "absent"), testing::ThrowsMessage<LoadError>(HasSubstr("cannot start")));
  EXPECT_THAT(with("/bin/true"), testing::ThrowsMessage<LoadError>(HasSubstr("before it began")));
}

}  // namespace reeve::loader
