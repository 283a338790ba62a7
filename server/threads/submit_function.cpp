#include "server/threads/submit_function.hpp"

#include <exception>
#include <utility>

namespace reeve::threads {
namespace {

/// Deletes itself when it ends.
class SelfOwnedTask final : public Task {
 public:
  SelfOwnedTask(std::shared_ptr<Executor> executor, Logger log, std::string description, std::function<void()> function,
                std::function<void(Refusal)> on_refusal)
      : executor_(std::move(executor)),
        log_(std::move(log)),
        description_(std::move(description)),
        function_(std::move(function)),
        on_refusal_(std::move(on_refusal)) {}

  void run() noexcept override {
    try {
      function_();
    } catch (const std::exception& error) {
      log_.error("{} failed: {}", description_, error.what());
    }
    // Destroying what they captured may block, which complete() must not.
    function_ = nullptr;
    on_refusal_ = nullptr;
  }

  void complete() noexcept override { delete this; }

  void refuse(const Refusal& refusal) noexcept override {
    if (on_refusal_) {
      on_refusal_(refusal);
    } else {
      log_.warn("{} was not done: {}", description_, scheduler::describe(refusal));
    }
    delete this;
  }

  std::string describe() const override { return description_; }

  bool submit(WhenFull when_full) {
    const std::shared_ptr<Executor> executor = executor_;  // the task may end within submit()
    const std::optional<Refusal> refusal = executor->submit(*this, when_full);
    if (refusal) refuse(*refusal);
    return !refusal;
  }

 private:
  const std::shared_ptr<Executor> executor_;
  const Logger log_;
  const std::string description_;
  std::function<void()> function_;
  std::function<void(Refusal)> on_refusal_;
};

}  // namespace

bool submit_function(const std::shared_ptr<Executor>& executor, Logger log, std::string description,
                     std::function<void()> function, std::function<void(Refusal)> on_refusal, WhenFull when_full,
                     CallContext context) {
  auto* task =
      new SelfOwnedTask(executor, std::move(log), std::move(description), std::move(function), std::move(on_refusal));
  task->set_context(std::move(context));
  return task->submit(when_full);
}

}  // namespace reeve::threads
