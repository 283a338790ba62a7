// Builds little libraries as a user might: with plain g++, which emits GNU unique symbols.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include <gmock/gmock.h>

#include "modules/loader/dynamic_library.hpp"
#include "modules/loader/trial.hpp"

namespace reeve::loader {

class LibraryFixture : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(root / "lib"); }
  void TearDown() override { std::filesystem::remove_all(root); }

  /// The source of a module whose every call returns `answer`, an expression that may use `declarations`.
  static std::string module_source(const std::string& declarations = "", const std::string& answer = "0",
                                   const std::string& table = "REEVE_ABI_MAJOR, sizeof(reeve_module)") {
    return "#include <reeve/abi.h>\n#include <signal.h>\n#include <unistd.h>\n" + declarations + R"(
      static void* attach(const reeve_host*) { return nullptr; }
      static uint32_t call(void*, uint32_t, reeve_bytes, reeve_sink) { return )" +
           answer + R"(; }
      extern "C" const reeve_module* reeve_module_entry() {
        static const reeve_module module{)" +
           table + R"(, attach, call};
        return &module;
      })";
  }

  std::filesystem::path build(const std::string& source, const std::string& flags = "",
                              const std::string& name = "shop.so") const {
    std::ofstream{root / "source.cpp"} << source;
    const std::string command = "cd '" + root.string() +
                                "' && g++ -shared -fPIC -I'" REEVE_SDK_INCLUDE "' source.cpp -o lib/" + name + " " +
                                flags;
    EXPECT_EQ(std::system(command.c_str()), 0) << command;
    return root / "lib" / name;
  }

  StagedLibrary stage(const std::filesystem::path& file) const {
    return LibraryStager{root, copies, Destination::server_process}.stage(file);
  }

  static void try_out(const StagedLibrary& staged, std::chrono::milliseconds timeout = std::chrono::seconds(30)) {
    try_library(staged, {REEVE_TRIAL_PROGRAM, "try-library"}, timeout);
  }

  /// Why staging or the trial refuses `file`. Also checks that the message names it and that no copy is left.
  std::string refusal(const std::filesystem::path& file,
                      std::chrono::milliseconds timeout = std::chrono::seconds(30)) const {
    try {
      try_out(stage(file), timeout);
    } catch (const LoadError& error) {
      EXPECT_THAT(error.what(), testing::StartsWith(file.lexically_relative(root).string() + ": "));
      EXPECT_THAT(error.what(), testing::Not(testing::HasSubstr(copies.string())));
      EXPECT_TRUE(!std::filesystem::exists(copies) || std::filesystem::is_empty(copies));
      return error.what();
    }
    return "accepted";
  }

  static std::uint32_t ask(const DynamicLibrary& library) { return library.module().call(nullptr, 0, {}, {}); }

  static std::string contents(const std::filesystem::path& file) {
    std::ifstream stream{file};
    return {std::istreambuf_iterator<char>{stream}, {}};
  }

  static bool is_mapped(const std::filesystem::path& file) {
    return contents("/proc/self/maps").find(file.filename()) != std::string::npos;
  }

  const std::filesystem::path root = testing::TempDir() + "reeve-loader-" + std::to_string(::getpid());
  const std::filesystem::path copies = root / "copies";
};

}  // namespace reeve::loader
