// Runs steps of the life cycle on other threads.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <stdexcept>
#include <string>

#include "server/support/errors.hpp"
#include "server/threads/dedicated_executor.hpp"
#include "server/threads/submit_function.hpp"

namespace reeve::deployment {

/// Gives each task a thread of its own. It is for the server's steps that wait for application code, which may hang.
inline std::shared_ptr<threads::Executor> thread_per_task(threads::Workers& workers, const std::string& name) {
  return std::make_shared<threads::DedicatedExecutor>(
      workers, ThreadFactory{{.group = name, .name_pattern = name + "-%t"}}, name, "", true);
}

/// Runs `function` on `executor`, and throws what it threw, or why it was refused. Returns false at the deadline. The
/// function then goes on running, so it must own all that it uses.
inline bool run_and_wait(const std::shared_ptr<threads::Executor>& executor, const std::string& description,
                         std::function<void()> function, TimePoint deadline = never) {
  // The failure crosses threads as text, so that no exception is shared between them.
  using Failure = std::optional<std::string>;
  const auto outcome = std::make_shared<std::promise<Failure>>();
  std::future<Failure> ended = outcome->get_future();
  threads::submit_function(
      executor, {}, description,
      [outcome, function = std::move(function)] {
        Failure failure;
        try {
          function();
        } catch (const std::exception& error) {
          failure = text_of(error);
        }
        outcome->set_value(std::move(failure));
      },
      [outcome, description](threads::Refusal refusal) {
        outcome->set_value(fmt::format("{} was refused: {}", description, scheduler::describe(refusal)));
      });
  if (deadline != never && ended.wait_until(deadline) == std::future_status::timeout) return false;
  if (const Failure failure = ended.get()) throw std::runtime_error{*failure};
  return true;
}

}  // namespace reeve::deployment
