// reeve-host, the program that an application's own process runs. Only the server starts it; control.hpp describes its
// arguments.

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "modules/host/control.hpp"
#include "modules/host_program/host_program.hpp"
#include "modules/loader/trial_process.hpp"

namespace reeve::host {
namespace {

/// Set across restart_with(), to the value that LD_PRELOAD had before.
constexpr const char* earlier_preload = "REEVE_EARLIER_PRELOAD";

/// Puts `value` before the variable's present value.
void prepend_to_variable(const char* name, std::string value) {
  if (const char* present = std::getenv(name)) value.append(":").append(present);
  ::setenv(name, value.c_str(), 1);
}

/// A sanitizer's runtime and a replacement for malloc work only if they are loaded as the program starts.
[[noreturn]] void restart_with(const std::string& libraries, std::vector<char*> arguments) {
  const char* present = std::getenv("LD_PRELOAD");
  ::setenv(earlier_preload, present != nullptr ? present : "", 1);
  prepend_to_variable("LD_PRELOAD", libraries);
  // The abort makes a crash record, which names the request. The operator's own options come later, and so win.
  prepend_to_variable("ASAN_OPTIONS", "abort_on_error=1:detect_leaks=0:print_legend=0:allow_addr2line=1");
  prepend_to_variable("UBSAN_OPTIONS", "print_stacktrace=1:allow_addr2line=1");
  arguments.push_back(nullptr);
  ::execv(arguments.front(), arguments.data());
  std::perror(arguments.front());
  std::exit(EXIT_FAILURE);
}

/// Programs that the application starts must not inherit what restart_with() preloaded. Returns whether it did.
bool restore_preload() {
  const char* earlier = std::getenv(earlier_preload);
  if (earlier == nullptr) return false;
  *earlier != '\0' ? ::setenv("LD_PRELOAD", earlier, 1) : ::unsetenv("LD_PRELOAD");
  ::unsetenv(earlier_preload);
  return true;
}

int run(const std::vector<char*>& all_arguments) {
  std::string preload;
  std::vector<char*> arguments;
  for (char* argument : all_arguments) {
    const std::string_view word = argument;
    if (arguments.size() == 2 && word.starts_with(preload_option)) {
      preload.append(preload.empty() ? "" : ":").append(word.substr(preload_option.size()));
    } else {
      arguments.push_back(argument);
    }
  }
  if (arguments.size() >= 4 && arguments[1] == protocol_argument) {
    if (!preload.empty()) restart_with(preload, arguments);
    const bool has_preloaded = restore_preload();
    if (arguments[2] == loader::trial_verb) loader::run_trial(arguments[3]);
    if (arguments[2] == run_verb && arguments.size() == 5) {
      run_application(std::strtoull(arguments[4], nullptr, 10), has_preloaded);
    }
  }
  std::fputs("reeve-host runs applications for a server of the same release. After an upgrade, restart the server.\n",
             stderr);
  return 2;
}

}  // namespace
}  // namespace reeve::host

int main(int argc, char** argv) { return reeve::host::run({argv, argv + argc}); }
