// Random histories, checked against books that the test keeps itself.
#include <array>
#include <deque>
#include <map>
#include <sstream>

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include "server/scheduler/scheduler.hpp"

namespace reeve::scheduler {
namespace {

using namespace std::chrono_literals;

std::size_t below(std::size_t bound) { return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, bound)); }

class History {
 public:
  History(bool with_changes, bool with_keys) : with_changes_(with_changes), with_keys_(with_keys) {
    for (auto& request_class : classes_) request_class = scheduler_.make_class("", "", any_plain_class());
    scheduler_.change(classes_[0], ContextClass{{{"", "users", classes_[1]}, {"anonymous", "", classes_[2]}}});
    for (std::size_t i = 0; i < constraints_.size(); ++i) {
      constraints_.at(i) = scheduler_.make_constraint(static_cast<ConstraintKind>(i / 2), "", "", {});
      change_count(constraints_.at(i));
    }
    for (std::size_t i = 0; i < managers_.size(); ++i) {
      settings_.at(i) = any_settings();
      managers_.at(i) = &scheduler_.add_work_manager("", {std::to_string(i % 3)}, settings_.at(i));
    }
  }

  void play() {
    for (int i = 0; i < 150; ++i) {
      scheduler_.advance(scheduler_.now() + below(3000) * 1us);
      act(below(with_changes_ ? 14 : 11));
      start_all();
    }
    if (below(2) == 0) close(below(managers_.size()));
    while (finish(0)) {
      scheduler_.advance(scheduler_.now() + 1s);
      start_all();
    }
    while (release(0)) start_all();
    for (const Item& item : items_) RC_ASSERT(item.state == State::ended);
    for (const WorkManagerState* manager : managers_) {
      if (manager->keys) RC_ASSERT(manager->keys->active_keys() == 0U);
    }
    const PoolStatus status = scheduler_.status();
    RC_ASSERT(status.busy + status.queued == 0U);
    RC_ASSERT(status.load == 0);
    RC_ASSERT(status.orphaned == 0U);
    for (const auto& statement : scheduler_.statements()) RC_ASSERT(statement.used == 0U);
    for (const ConstraintStatus& constraint : status.constraints) RC_ASSERT(constraint.in_use == 0U);
    for (WorkManagerState* manager : managers_) scheduler_.remove_work_manager(*manager);
  }

 private:
  enum class State : std::uint8_t { waiting, running, deferred, ended };

  struct Item final : Schedulable {
    std::size_t manager = 0;
    State state = State::waiting;
    std::optional<HeldPlace> place;
  };

  static ClassSettings any_plain_class() {
    if (below(3) == 0) return ResponseTime{below(20) * 1ms};
    return FairShare{static_cast<int>(1 + below(1000))};
  }

  WorkManagerSettings any_settings() const {
    const auto any_of_kind = [this](std::size_t kind) {
      return below(3) == 0 ? nullptr : constraints_.at(2 * kind + below(2));
    };
    WorkManagerSettings settings{
        below(4) == 0 ? nullptr : classes_.at(below(classes_.size())), any_of_kind(0), any_of_kind(1), any_of_kind(2),
        below(4) == 0 ? std::optional<Duration>(20ms) : std::nullopt,  any_share_by()};
    settings.id = std::to_string(below(1'000'000'000));  // so that its keys are counted apart
    return settings;
  }

  std::optional<ShareBy> any_share_by() const {
    if (!with_keys_ || below(4) == 0) return std::nullopt;
    return ShareBy{.max_threads_each = below(3), .capacity_each = below(6)};
  }

  std::size_t count_with_key_of(const Item& like, State state) const {
    return std::ranges::count_if(items_, [&](const Item& item) {
      return item.manager == like.manager && item.share_key == like.share_key && item.state == state;
    });
  }

  std::size_t count_held(const ConstraintRef& capacity) const {
    return count(capacity, State::waiting) + count(capacity, State::running) + count(capacity, State::deferred);
  }

  bool has_all_its_threads(const Item& item) const {
    const auto& share_by = settings_.at(item.manager).share_by;
    return share_by && share_by->max_threads_each > 0 &&
           count_with_key_of(item, State::running) >= share_by->max_threads_each;
  }

  void change_count(const ConstraintRef& constraint) {
    counts_[constraint] = below(constraint->kind == ConstraintKind::capacity ? 15 : 5);
    scheduler_.change(constraint, {counts_[constraint]});
  }

  std::size_t count(const ConstraintRef& constraint, State state) const {
    return std::ranges::count_if(items_, [&](const Item& item) {
      if (item.state != state) return false;
      const WorkManagerSettings& named = settings_.at(item.manager);
      return named.min_threads == constraint || named.max_threads == constraint || named.capacity == constraint;
    });
  }

  static void move(Schedulable& task, State from, State to) {
    auto& item = static_cast<Item&>(task);
    RC_ASSERT(item.state == from);
    item.state = to;
  }

  void act(std::size_t action) {
    const std::size_t manager = below(managers_.size());
    if (action < 6) {
      submit(manager);
    } else if (action < 9) {
      finish(below(100));
      if (below(4) == 0) release(below(100));
    } else if (action == 9) {
      tick();
    } else if (action == 10 && !items_.empty()) {
      Item& item = items_[below(items_.size())];
      item.interest = Schedulable::Interest::none;
      if (scheduler_.withdraw(*managers_.at(manager), item)) move(item, State::waiting, State::ended);
    } else if (action == 11) {
      change_count(constraints_.at(below(constraints_.size())));
    } else if (action == 12) {
      scheduler_.change(classes_.at(below(classes_.size())), any_plain_class());
    } else if (action == 13) {
      settings_.at(manager) = any_settings();
      scheduler_.change(*managers_.at(manager), settings_.at(manager));
    }
  }

  void submit(std::size_t manager) {
    const ConstraintRef& capacity = settings_.at(manager).capacity;
    const std::size_t held_before = count_held(capacity);
    const bool is_full = counts_[capacity] > 0 && held_before >= counts_[capacity];
    Item& item = items_.emplace_back();
    item.manager = manager;
    item.component = &classes_.at(below(2));
    if (below(2) == 0) item.set_context({.caller = std::make_shared<Caller>()});
    item.share_key = std::to_string(below(3));
    item.can_give_way = below(4) != 0;
    const bool is_refused = scheduler_.admit(*managers_.at(manager), item).has_value();
    if (is_refused) item.state = State::ended;
    const auto& share_by = settings_.at(manager).share_by;
    if (!share_by) RC_ASSERT(is_refused == is_full);
    if (!share_by || is_refused) return;

    const std::size_t of_key = count_with_key_of(item, State::waiting) + count_with_key_of(item, State::running) +
                               count_with_key_of(item, State::deferred);
    if (share_by->capacity_each > 0) RC_ASSERT(of_key <= share_by->capacity_each);
    if (!is_full) return;
    scheduler_.expire(refused_);  // gives out the task that has given way
    RC_ASSERT(!refused_.empty());
    RC_ASSERT(refused_.front().task->can_give_way);
  }

  bool release(std::size_t choice) {
    if (deferred_.empty()) return false;
    Item& item = *deferred_[choice % deferred_.size()];
    std::erase(deferred_, &item);
    move(item, State::deferred, State::ended);
    scheduler_.release(*managers_.at(item.manager), *item.place);
    return true;
  }

  void close(std::size_t manager) {
    scheduler_.close(*managers_.at(manager), refused_);
    settings_.at(manager) = {};  // its running tasks no longer count against any constraint
    start_all();
  }

  bool finish(std::size_t choice) {
    if (runs_.empty()) return false;
    Run& run = *runs_[choice % runs_.size()];
    std::erase(runs_, &run);
    auto& item = static_cast<Item&>(*run.task);
    if (below(5) == 0) deferred_.emplace_back(&item)->place.emplace(item);
    if (!settings_.at(item.manager).share_by) item.share_key.clear();  // a later share-by cannot know its key
    move(item, State::running, item.place ? State::deferred : State::ended);
    scheduler_.finish(run, Usage{below(2000) * 1us});
    return true;
  }

  void tick() {
    std::vector<Sample> samples;
    scheduler_.choose_samples(samples);
    for (Sample& sample : samples) sample.runnable = below(2) == 0;
    scheduler_.observe(samples);
    scheduler_.expire(refused_);
  }

  void start_all() {
    while (Run* run = scheduler_.start({}, refused_)) {
      RC_ASSERT(!has_all_its_threads(static_cast<Item&>(*run->task)));
      move(*run->task, State::waiting, State::running);
      runs_.push_back(run);
      const ConstraintRef& maximum = settings_.at(static_cast<Item*>(run->task)->manager).max_threads;
      if (counts_[maximum] > 0) RC_ASSERT(count(maximum, State::running) <= counts_[maximum]);
    }
    for (const Refused& gone : refused_) move(*gone.task, State::waiting, State::ended);
    refused_.clear();

    for (std::size_t i = 0; i < managers_.size(); ++i) {
      const WorkManagerSettings& named = settings_.at(i);
      const auto waits_here = [&](const Item& item) {
        return item.manager == i && item.state == State::waiting && !has_all_its_threads(item);
      };
      if (!named.min_threads || std::ranges::none_of(items_, waits_here)) continue;
      if (count(named.min_threads, State::running) >= counts_[named.min_threads]) continue;
      RC_ASSERT(counts_[named.max_threads] > 0U);
      RC_ASSERT(count(named.max_threads, State::running) >= counts_[named.max_threads]);
    }
  }

  const bool with_changes_;
  const bool with_keys_;
  Scheduler scheduler_{{.max_threads = 1 + below(12)}, static_cast<double>(1 + below(8))};
  std::array<RequestClassRef, 4> classes_;
  std::array<ConstraintRef, 6> constraints_;  ///< two of each kind
  std::map<ConstraintRef, std::size_t> counts_;
  std::array<WorkManagerSettings, 5> settings_;
  std::array<WorkManagerState*, 5> managers_{};
  std::deque<Item> items_;
  std::vector<Run*> runs_;
  std::vector<Item*> deferred_;
  Refusals refused_;
};

void check_histories(bool with_changes, bool with_keys = false) {
  rc::detail::TestParams params;
  params.seed = 20240229;
  params.disableShrinking = true;  // a history is thousands of choices, and the seed repeats it
  rc::detail::TestListenerAdapter silent;
  const auto result = rc::detail::checkProperty(
      rc::detail::toProperty([=] { History{with_changes, with_keys}.play(); }), {}, params, silent, {});
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
}

TEST(Properties, LimitsAreExactMinimumsAreMetAndEveryRequestEndsOnce) { check_histories(false); }

TEST(Properties, TheSameHoldsUnderLiveChanges) { check_histories(true); }

TEST(Properties, TheSameHoldsWithKeys) { check_histories(true, true); }

}  // namespace
}  // namespace reeve::scheduler
