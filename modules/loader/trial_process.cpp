#include "modules/loader/trial_process.hpp"

#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <string>
#include <tuple>
#include <vector>

#include <reeve/detail/wire.hpp>
#include <reeve/operations.h>

#include "modules/loader/child_process.hpp"
#include "modules/loader/load_error.hpp"
#include "modules/loader/mapping.hpp"

namespace reeve::loader {
namespace {

void report_step(TrialStep step, std::string_view text = {}) {
  const std::string message = wire::pack(step, text);
  if (::write(report_fd, message.data(), message.size()) < 0) ::_exit(EXIT_FAILURE);
}

std::string read_standard_input() {
  std::string input;
  std::array<char, 4096> buffer;
  for (ssize_t size = 0; (size = ::read(STDIN_FILENO, buffer.data(), buffer.size())) > 0;) {
    input.append(buffer.data(), size);
  }
  return input;
}

/// There is no server here. What the module would register after any other answer is unknown, so the trial ends.
std::uint32_t answer_module(void* /*context*/, std::uint32_t operation, reeve_bytes /*message*/, reeve_sink /*sink*/) {
  if (operation == REEVE_LOG) return REEVE_OK;
  report_step(TrialStep::needs_the_server);
  ::_exit(EXIT_SUCCESS);
}

void run_registration(const reeve_module& module, wire::Text context_parameters) {
  static constexpr reeve_host server{sizeof(reeve_host), nullptr, answer_module};
  report_step(TrialStep::registering);
  void* attachment = module.attach(&server);
  std::string answer;
  const std::uint32_t status = module.call(attachment, REEVE_REGISTER,
                                           wire::bytes_of(wire::pack(0, context_parameters)), wire::sink_into(answer));
  if (status == REEVE_OK) {
    report_step(TrialStep::registered, answer);
  } else {
    report_step(TrialStep::register_threw, wire::Reader{answer}.next<wire::Text>());
  }
}

}  // namespace

void run_trial(const std::filesystem::path& copy) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // a library that hangs must not outlive a server that is killed
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);

  const std::string request = read_standard_input();
  const auto [keeps_module, kept_libraries, registers, context_parameters] =
      wire::Reader{request}.read<bool, std::vector<std::string>, bool, wire::Text>();
  report_step(TrialStep::loading);
  try {
    const Mapping mapping = map_module(copy, {keeps_module, kept_libraries});
    if (registers) {
      run_registration(*mapping.module, context_parameters);
    } else {
      report_step(TrialStep::unloading);
      ::dlclose(mapping.handle);
      report_step(TrialStep::passed);
    }
  } catch (const LoadError& error) {
    report_step(TrialStep::refused, error.what());
  } catch (...) {
    std::terminate();  // prints what a static constructor threw
  }
  ::_exit(EXIT_SUCCESS);
}

}  // namespace reeve::loader
