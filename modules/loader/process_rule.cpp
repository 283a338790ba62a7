#include "modules/loader/process_rule.hpp"

#include <dlfcn.h>
#include <glob.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <string_view>

namespace reeve::loader {
namespace {

struct Sanitizer {
  std::string_view name;
  std::string_view import_prefix;  ///< of the symbols that instrumented code uses
  const char* runtime_symbol;      ///< one that its runtime defines
  std::string_view gcc_library;
  std::string_view clang_library;
  bool has_shadow_memory;
};

/// Clang's runtimes for the first two include the third's.
constexpr std::array<Sanitizer, 3> sanitizers{
    {{"address", "__asan_", "__asan_init", "libasan.so", "asan", true},
     {"thread", "__tsan_", "__tsan_init", "libtsan.so", "tsan", true},
     {"undefined", "__ubsan_", "__ubsan_handle_add_overflow", "libubsan.so", "ubsan_standalone", false}}};

constexpr std::array<std::string_view, 3> allocators{"libjemalloc.so", "libtcmalloc", "libmimalloc.so"};

constexpr std::array<std::string_view, 16> program_starters{
    "system", "popen",  "fork",  "vfork",  "forkpty", "posix_spawn", "posix_spawnp", "execl",
    "execle", "execlp", "execv", "execve", "execvp",  "execvpe",     "fexecve",      "wordexp"};

constexpr std::array<std::string_view, 2> selectors{"select", "pselect"};

/// As when the server itself is built with it. The host program then has it too.
bool is_in_this_process(const Sanitizer& sanitizer) {
  return ::dlsym(RTLD_DEFAULT, sanitizer.runtime_symbol) != nullptr;
}

/// Clang leaves the runtime out of a shared library. This is the newest that is installed, or empty.
std::string clang_runtime(const Sanitizer& sanitizer) {
  utsname system{};
  ::uname(&system);
  const std::string pattern = "/usr/lib/llvm-*/lib/clang/*/lib/linux/libclang_rt." +
                              std::string{sanitizer.clang_library} + "-" + system.machine + ".so";
  glob_t found{};
  std::string newest;
  if (::glob(pattern.c_str(), 0, nullptr, &found) == 0) {
    newest = std::ranges::max(std::span{found.gl_pathv, found.gl_pathc},
                              [](const char* a, const char* b) { return ::strverscmp(a, b) < 0; });
  }
  ::globfree(&found);
  return newest;
}

/// Empty if the library needs none whose name starts with `prefix`.
std::string needed_with_prefix(const ElfFacts& facts, std::string_view prefix) {
  const auto found = std::ranges::find_if(facts.needed, [&](const auto& name) { return name.starts_with(prefix); });
  return found != facts.needed.end() ? *found : "";
}

/// Empty if the library imports none of them.
std::string first_import_among(const ElfFacts& facts, std::span<const std::string_view> functions) {
  const auto found = std::ranges::find_first_of(facts.imports, functions);
  return found != facts.imports.end() ? *found : "";
}

bool comes_with_every_process(const std::string& name) {
  return is_runtime_library(name) || std::ranges::any_of(sanitizers, [&](const Sanitizer& sanitizer) {
           return name.starts_with(sanitizer.gcc_library) && is_in_this_process(sanitizer);
         });
}

/// Completes a sentence that starts with the library's name. Empty if it brings no process-wide state.
std::string process_wide_state_of(const ElfFacts& facts) {
  for (const Sanitizer& sanitizer : sanitizers) {
    if (facts.imports_with_prefix(sanitizer.import_prefix) && !is_in_this_process(sanitizer)) {
      return "was built with -fsanitize=" + std::string{sanitizer.name};
    }
  }
  const auto other = std::ranges::find_if_not(facts.needed, comes_with_every_process);
  if (other != facts.needed.end()) return "needs " + std::filesystem::path{*other}.filename().string();
  if (facts.starts_threads()) return "starts threads";
  if (const std::string call = first_import_among(facts, program_starters); !call.empty()) {
    return "starts programs, with " + call + "()";
  }
  if (const std::string call = first_import_among(facts, selectors); !call.empty()) return "calls " + call + "()";
  return {};
}

void add_preload(const std::string& name, ProcessNeeds& needs) {
  if (!name.empty() && std::ranges::find(needs.preload, name) == needs.preload.end()) needs.preload.push_back(name);
}

}  // namespace

void add_needs_of(const LibraryFile& library, const std::filesystem::path& application, ProcessNeeds& needs) {
  const ElfFacts& facts = library.facts;
  if (const std::string state = process_wide_state_of(facts); needs.reason.empty() && !state.empty()) {
    needs.reason = library.path.lexically_relative(application).string() + " " + state;
  }
  for (const Sanitizer& sanitizer : sanitizers) {
    if (!facts.imports_with_prefix(sanitizer.import_prefix) || is_in_this_process(sanitizer)) continue;
    if (const std::string of_gcc = needed_with_prefix(facts, sanitizer.gcc_library); !of_gcc.empty()) {
      if (sanitizer.has_shadow_memory) add_preload(of_gcc, needs);  // the other works when it is loaded with the module
    } else if (!needs.has_shadow_memory) {
      add_preload(clang_runtime(sanitizer), needs);
    }
    needs.has_shadow_memory |= sanitizer.has_shadow_memory;
  }
  for (const std::string_view allocator : allocators) {
    const std::string name = needed_with_prefix(facts, allocator);
    if (name.empty()) continue;
    const std::optional<LibraryFile> own = find_in_application(library, name, application);
    add_preload(own ? own->path.string() : name, needs);
  }
}

}  // namespace reeve::loader
