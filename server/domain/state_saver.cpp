#include "server/domain/state_saver.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "server/deployment/lifecycle/run_and_wait.hpp"

namespace reeve::domain {
namespace {

constexpr std::chrono::seconds time_to_write{60};
constexpr std::chrono::seconds time_for_application_code{5};

/// How the names of the caches of HTTP sessions begin.
constexpr std::string_view session_caches = "sessions ";

}  // namespace

StateSaver::StateSaver(containers::StateCaches& caches, threads::Workers& workers, Logger log)
    : caches_(caches), writers_(deployment::thread_per_task(workers, "shutdown")), log_(std::move(log)) {}

void StateSaver::begin(const std::vector<std::string>& applications) {
  for (const std::string& name : applications) {
    const auto save = [&caches = caches_, name] { caches.passivate_idle(name, session_caches); };
    try {
      deployment::run_and_wait(writers_, "saving the sessions of " + name, save, Clock::now() + time_to_write);
    } catch (const std::exception& error) {
      log_.warn("the sessions of {} are not saved yet: {}", name, error.what());
    }
  }
  for (const std::string& name : applications) {
    const auto written = std::make_shared<std::promise<void>>();
    beans_written_[name] = written->get_future().share();
    const auto save = [&caches = caches_, name, written] {
      caches.passivate_idle(name, {});
      written->set_value();
    };
    threads::submit_function(writers_, log_, "saving the state of " + name, save,
                             [written](threads::Refusal) { written->set_value(); });
  }
}

bool StateSaver::wait_for_beans(TimePoint deadline) const {
  return std::ranges::all_of(beans_written_, [deadline](const auto& entry) {
    return entry.second.wait_until(deadline) == std::future_status::ready;
  });
}

void StateSaver::finish(const std::string& application, bool is_loaded) {
  const auto save = [&caches = caches_, application, beans_written = beans_written_[application]] {
    caches.passivate_idle(application, session_caches);
    if (beans_written.valid()) beans_written.wait();
    caches.passivate(application, Clock::now());
  };
  const std::chrono::seconds limit = is_loaded ? time_for_application_code : time_to_write;
  try {
    if (!deployment::run_and_wait(writers_, "saving the state of " + application, save, Clock::now() + limit)) {
      log_.error("the state of {} is not saved after {} s, so what is still in memory is lost", application,
                 limit.count());
    }
  } catch (const std::exception& error) {
    log_.error("the sessions of {} are lost: {}", application, error.what());
  }
}

}  // namespace reeve::domain
