#include "server/resources/tokens/key_cache.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "server/support/errors.hpp"
#include "server/threads/reported_wait.hpp"

namespace reeve::resources {

KeyCache::KeyCache(TokenKeySource source, std::vector<std::string> algorithms, KeyCacheTimes times,
                   Background background, Logger log)
    : source_(std::move(source)),
      algorithms_(std::move(algorithms)),
      times_(times),
      background_(std::move(background)),
      log_(std::move(log)) {}

void KeyCache::load_first(TimePoint now) {
  {
    const Lock lock{mutex_};
    claim_load(now);
  }
  if (const std::string problem = load(now); !problem.empty()) throw std::runtime_error{problem};
}

std::shared_ptr<const KeySet> KeyCache::keys_if_no_load_due(TimePoint now) const {
  const Lock lock{mutex_};
  const bool is_due = !is_loading_ && now >= next_load_;
  return is_due || must_wait_for_load(now) ? nullptr : set_;
}

KeyCache::Keys KeyCache::current(TimePoint now) {
  bool starts_load = false;
  bool must_wait = false;
  Keys keys;
  {
    const Lock lock{mutex_};
    starts_load = now >= next_load_ && claim_load(now);
    must_wait = must_wait_for_load(now);
    keys = {set_, !has_failed_, starts_load};
  }
  if (starts_load) start_load(now);
  return must_wait ? wait_for_load(starts_load) : keys;
}

KeyCache::Keys KeyCache::newer_than(const Keys& tried, TimePoint now) {
  bool starts_load = false;
  {
    const Lock lock{mutex_};
    if (set_ != tried.set) return {set_, !has_failed_};
    starts_load = now >= next_load_for_unknown_key_ && claim_load(now);
    if (starts_load) next_load_for_unknown_key_ = now + times_.retry;
  }
  if (starts_load) start_load(now);
  return wait_for_load(starts_load || tried.has_started_load);
}

/// After a quiet spell, the keys may have been revoked long ago.
bool KeyCache::must_wait_for_load(TimePoint now) const {
  return is_loading_ && !has_failed_ && now >= loaded_at_ + 2 * times_.refresh && Clock::now() < waits_end_;
}

bool KeyCache::claim_load(TimePoint now) {
  if (std::exchange(is_loading_, true)) return false;
  next_load_ = now + std::min(times_.retry, times_.refresh);  // unless it succeeds
  waits_end_ = Clock::now() + times_.longest_wait;
  return true;
}

void KeyCache::start_load(TimePoint now) {
  if (background_([self = shared_from_this(), now] { self->load(now); })) return;
  const Lock lock{mutex_};
  end_load(now, false);
}

std::string KeyCache::load(TimePoint now) {
  std::shared_ptr<const KeySet> changed;
  std::string problem;
  bool has_succeeded = false;
  try {
    std::string text = source_.load();
    if (text.empty()) throw std::runtime_error{"it is empty"};
    if (text != loaded_text_) {
      KeySet set = read_key_set(text, algorithms_);
      // A set that lists no key revokes them all. One whose keys are all damaged is more likely a mistake.
      if (set.keys.empty() && !set.left_out.empty()) {
        throw std::runtime_error{fmt::to_string(fmt::join(set.left_out, "; "))};
      }
      for (const std::string& sentence : set.left_out) log_.info("in the token keys at {}, {}", source_.name, sentence);
      changed = std::make_shared<const KeySet>(std::move(set));
      if (!loaded_text_.empty()) log_.info("the token keys at {} have changed", source_.name);
      loaded_text_ = std::move(text);
      if (changed->keys.empty()) problem = fmt::format("there are no token keys at {}", source_.name);
    }
    has_succeeded = true;
  } catch (const std::exception& error) {
    problem = fmt::format("cannot use the token keys at {}: {}", source_.name, text_of(error));
  }
  if (problem != logged_problem_ && !problem.empty()) log_.warn("{}", problem);
  logged_problem_ = problem;

  const Lock lock{mutex_};
  if (changed) set_.swap(changed);
  end_load(now, has_succeeded);
  return problem;
}

void KeyCache::end_load(TimePoint now, bool has_succeeded) {
  is_loading_ = false;
  has_failed_ = !has_succeeded;
  was_slow_ = Clock::now() > waits_end_;
  if (has_succeeded) {
    loaded_at_ = now;
    next_load_ = now + times_.refresh;
  }
  load_ended_.notify_all();
}

KeyCache::Keys KeyCache::wait_for_load(bool has_started_it) {
  const threads::ReportedWait wait{threads::WaitKind::token_keys, source_.name};
  const Lock lock{mutex_};
  const TimePoint deadline = has_started_it || !(has_failed_ || was_slow_) ? waits_end_ : TimePoint{};
  while (is_loading_ && load_ended_.wait(mutex_, deadline)) {
  }
  return {set_, !is_loading_ && !has_failed_};
}

}  // namespace reeve::resources
