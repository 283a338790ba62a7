#include "server/containers/web/sessions/session_upkeep.hpp"

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "server/threads/submit_function.hpp"

namespace reeve::containers {
namespace {

/// Small enough that a statement holds its locks only briefly.
constexpr std::size_t sessions_in_one_statement = 500;

/// With this many ids waiting, the refresh starts at once.
constexpr std::size_t refreshes_to_hurry = 10'000;
/// Further ids are dropped, since clients can make them up.
constexpr std::size_t most_waiting_refreshes = 50'000;

}  // namespace

void SessionUpkeep::start() {
  const Lock lock{mutex_};
  sweep_at_ = Clock::now();
  set_alarm();
}

void SessionUpkeep::stop() noexcept {
  alarm_.cancel();
  if (context_.state.is_forced()) return;
  try {
    refresh();
  } catch (const std::exception& error) {
    context_.log.warn("some sessions may expire early: {}", error.what());
  }
}

void SessionUpkeep::note_use(const std::string& id) {
  const Lock lock{mutex_};
  if (to_refresh_.size() >= most_waiting_refreshes || !to_refresh_.insert(id).second) return;
  const bool must_hurry = to_refresh_.size() >= refreshes_to_hurry && !is_failing_;
  if (refresh_at_ != never && !must_hurry) return;
  refresh_at_ = must_hurry ? Clock::now() : Clock::now() + intervals_.refresh;
  set_alarm();
}

void SessionUpkeep::note_stored(const std::string& id) {
  const Lock lock{mutex_};
  to_refresh_.erase(id);
}

void SessionUpkeep::set_alarm() {
  if (!has_task_) alarm_.set(std::min(refresh_at_, sweep_at_));
}

void SessionUpkeep::on_alarm() {
  const std::shared_ptr<Gate> pass = context_.work.try_enter();
  if (!pass) return;
  bool is_sweep_due = false;
  {
    const Lock lock{mutex_};
    if (has_task_) return;
    const TimePoint now = Clock::now();
    is_sweep_due = sweep_at_ <= now;
    if (is_sweep_due) sweep_at_ = now + intervals_.sweep;
    refresh_at_ = never;
    has_task_ = is_sweep_due || !to_refresh_.empty();
    set_alarm();
    if (!has_task_) return;
  }
  // The task has a thread of its own, so a database that hangs holds no worker.
  threads::submit_function(
      context_.daemons, context_.log, "refreshing and expiring sessions",
      [this, pass, is_sweep_due] { run(is_sweep_due); },
      [this, pass](threads::Refusal /*refusal*/) { end_task("no thread could be started"); });
}

void SessionUpkeep::run(bool is_sweep_due) {
  std::string failure;
  try {
    refresh();
    if (is_sweep_due) sweep();
  } catch (const std::exception& error) {
    failure = error.what();
  }
  end_task(failure);
}

void SessionUpkeep::refresh() {
  std::set<std::string> due;
  {
    const Lock lock{mutex_};
    due.swap(to_refresh_);
  }
  const std::vector<std::string> ids{due.begin(), due.end()};
  for (std::span<const std::string> rest = ids; !rest.empty();) {
    const auto batch = rest.first(std::min(rest.size(), sessions_in_one_statement));
    try {
      database_.write([batch](const SessionTable& table, auto& lease) { table.refresh(lease, batch); });
    } catch (const std::exception&) {
      for (const std::string& id : rest) note_use(id);
      throw;
    }
    rest = rest.subspan(batch.size());
  }
}

// Each task deletes one batch, so that a long backlog delays neither the refreshes nor the version's end.
void SessionUpkeep::sweep() {
  if (!database_.sweep(sessions_in_one_statement)) return;
  const Lock lock{mutex_};
  sweep_at_ = Clock::now();
}

// Only the first failure is logged, so that an outage is one line.
void SessionUpkeep::end_task(const std::string& failure) {
  bool was_failing = false;
  {
    const Lock lock{mutex_};
    has_task_ = false;
    was_failing = std::exchange(is_failing_, !failure.empty());
    if (is_failing_ && !to_refresh_.empty()) refresh_at_ = Clock::now() + intervals_.refresh;
    set_alarm();
  }
  if (failure.empty() || was_failing || context_.state.is_forced() || context_.state.has_crashed()) return;
  context_.log.warn("cannot refresh and expire sessions: {}", failure);
}

}  // namespace reeve::containers
