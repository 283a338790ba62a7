#include "server/threads/workers.hpp"

#include <algorithm>
#include <future>
#include <system_error>
#include <utility>

namespace reeve::threads {

Workers::Workers() : helper_(ThreadFactory{{.name_pattern = "thread-keeper"}}.start([this] { run_posted(); })) {}

Workers::~Workers() {
  wait_until_empty();
  const Lock lock{mutex_};
  stopping_ = true;
  has_posted_.notify_one();
}

void Workers::spawn(ThreadFactory& factory, std::function<void(Worker&)> body, std::string pool) {
  if (pool.empty()) pool = factory.settings().group;
  if (!runs_at_lowered_priority()) {
    start(factory, std::move(body), std::move(pool));
    return;
  }
  // A new thread inherits its creator's low priority and may not be allowed to raise it. So the helper thread starts
  // it.
  auto started = std::make_shared<std::promise<int>>();
  std::future<int> result = started->get_future();
  post([&, started] {
    try {
      start(factory, std::move(body), std::move(pool));
      started->set_value(0);
    } catch (const std::system_error& error) {
      started->set_value(error.code().value());
    }
  });
  if (const int error = result.get()) throw std::system_error(error, std::generic_category(), "cannot start a thread");
}

void Workers::start(ThreadFactory& factory, std::function<void(Worker&)> body, std::string pool) {
  auto worker = std::make_shared<Worker>(*this, std::move(pool));
  std::function<void()> life = [this, worker, body = std::move(body)]() mutable {
    worker->adopt_calling_thread();
    {
      const Lock registered{mutex_};
    }  // so that retire_holders() cannot miss what the body pins
    std::exchange(body, nullptr)(*worker);
    post([this, worker] { dispose_of(worker); });
  };
  const Lock lock{mutex_};
  worker->thread_ = factory.start(std::move(life));
  workers_.push_back(std::move(worker));
}

void Workers::post(std::function<void()> function) {
  const Lock lock{mutex_};
  posted_.push_back(std::move(function));
  has_posted_.notify_one();
}

void Workers::run_posted() {
  while (true) {
    std::function<void()> function;
    {
      const Lock lock{mutex_};
      while (posted_.empty() && !stopping_) has_posted_.wait(mutex_);
      if (posted_.empty()) return;
      function = std::move(posted_.front());
      posted_.pop_front();
    }
    function();
  }
}

void Workers::dispose_of(const std::shared_ptr<Worker>& worker) {
  if (worker->pins_.empty()) {
    join_and_forget(worker);
    return;
  }
  // A library's per-thread and static destructors may hang, which must not keep other libraries loaded.
  try {
    start(unloaders_, [this, worker](Worker&) { join_and_forget(worker); }, unloaders_.settings().group);
  } catch (const std::system_error&) {
    join_and_forget(worker);
  }
}

void Workers::join_and_forget(const std::shared_ptr<Worker>& worker) {
  worker->thread_.join();
  std::vector<std::shared_ptr<const void>> pins;
  {
    const Lock lock{worker->mutex_};
    pins.swap(worker->pins_);
  }
  pins.clear();

  const Lock lock{mutex_};
  std::erase(workers_, worker);
  if (workers_.empty()) emptied_.notify_all();
}

std::vector<std::shared_ptr<Worker>> Workers::all() const {
  const Lock lock{mutex_};
  return workers_;
}

void Workers::retire_holders(const void* library) {
  for (const auto& worker : all()) {
    if (worker->holds(library)) worker->retire();
  }
}

std::size_t Workers::count_holders(const void* library) const {
  return std::ranges::count_if(all(), [library](const auto& worker) { return worker->holds(library); });
}

std::vector<ThreadSnapshot> Workers::snapshot(TimePoint now) const {
  std::vector<ThreadSnapshot> threads;
  for (const auto& worker : all()) {
    ThreadSnapshot thread = worker->snapshot(now, hogging_time_.load());
    if (thread.thread_id != 0) threads.push_back(std::move(thread));
  }
  return threads;
}

std::size_t Workers::size() const {
  const Lock lock{mutex_};
  return workers_.size();
}

bool Workers::wait_until_empty(TimePoint deadline) {
  const Lock lock{mutex_};
  while (!workers_.empty() && emptied_.wait(mutex_, deadline)) {
  }
  return workers_.empty();
}

bool Workers::mark_stuck(pid_t thread_id, std::uint64_t serial) {
  return std::ranges::any_of(
      all(), [&](const auto& worker) { return worker->thread_id() == thread_id && worker->mark_stuck(serial); });
}

void Workers::set_observer(std::function<void()> observer) {
  const Lock lock{observer_mutex_};
  observer_ = std::move(observer);
}

void Workers::tell_observer() {
  const Lock lock{observer_mutex_};
  if (observer_) observer_();
}

}  // namespace reeve::threads
