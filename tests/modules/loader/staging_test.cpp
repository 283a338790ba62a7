#include <elf.h>

#include <cstddef>

#include "tests/modules/loader/library_fixture.hpp"

namespace reeve::loader {

using testing::ElementsAre;
using testing::HasSubstr;
using Staging = LibraryFixture;

TEST_F(Staging, RefusesWhatIsNoLibrary) {
  EXPECT_THAT(refusal(root / "absent.so"), HasSubstr("No such file"));
  EXPECT_THAT(refusal(root / "lib"), HasSubstr("not a file"));
  std::ofstream{root / "text.so"} << "";
  EXPECT_THAT(refusal(root / "text.so"), HasSubstr("empty"));
  std::ofstream{root / "text.so"} << "INPUT(libshop.so.1)";
  EXPECT_THAT(refusal(root / "text.so"), HasSubstr("not an ELF"));
  EXPECT_THAT(refusal(build(module_source(), "-c")), HasSubstr("-shared"));
  EXPECT_THAT(refusal(build("int helper() { return 1; }")), HasSubstr("REEVE_MODULE"));
}

TEST_F(Staging, RefusesAFileCutAnywhere) {
  const std::filesystem::path file = build(module_source());
  for (auto size = static_cast<long>(std::filesystem::file_size(file)) - 1; size >= SELFMAG; size -= 1 + size / 8) {
    std::filesystem::resize_file(file, size);
    EXPECT_THAT(refusal(file), HasSubstr("truncated")) << size;
  }
}

TEST_F(Staging, RefusesAnotherMachinesLibrary) {
  const std::filesystem::path file = build(module_source());
  std::fstream{file}.seekp(offsetof(Elf64_Ehdr, e_machine)).put(EM_SPARCV9);
  EXPECT_THAT(refusal(file), HasSubstr("another kind of machine"));
}

TEST_F(Staging, CopiesALibraryOnceForAllModulesThatBringIt) {
  build("int helper() { return 1; }", "", "libhelper.so");
  const std::filesystem::path file = build(module_source("int helper();", "helper()"), "-Llib -lhelper");
  std::filesystem::copy(root / "lib", root / "other");
  {
    LibraryStager stager{root, copies, Destination::own_process};
    const StagedLibrary first = stager.stage(file);
    const StagedLibrary second = stager.stage(root / "other/shop.so");
    EXPECT_THAT(first.retention().kept_libraries, ElementsAre(HasSubstr("copies/libhelper-")));
    EXPECT_EQ(first.retention().kept_libraries, second.retention().kept_libraries);
  }
  EXPECT_TRUE(std::filesystem::is_empty(copies));
}

TEST_F(Staging, WarnsOfWhatCannotBeUnloaded) {
  EXPECT_THAT(stage(build(module_source("#include <mutex>\nstd::mutex mutex;", "mutex.try_lock()"))).warnings(),
              ElementsAre());
  EXPECT_THAT(stage(build(module_source("#include <thread>\nvoid f() { std::thread{f}.detach(); }"))).warnings(),
              ElementsAre(HasSubstr("threads of its own")));
  EXPECT_THAT(stage(build(module_source(), "-Wl,-z,nodelete")).warnings(), ElementsAre(HasSubstr("nodelete")));
}

TEST_F(Staging, LeavesTheUsersFileAlone) {
  const std::filesystem::path file = build(module_source("inline int counter;", "++counter"));
  const std::string before = contents(file);
  const StagedLibrary staged = stage(file);
  EXPECT_TRUE(contents(file) == before);
  EXPECT_FALSE(contents(staged.path()) == before);
}

}  // namespace reeve::loader
