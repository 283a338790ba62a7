#include <algorithm>

#include "server/scheduler/scheduler.hpp"

namespace reeve::scheduler {
namespace {

/// A request that met no full limit has still had to wait if it has been queued for this long.
constexpr Duration prompt_start = std::chrono::milliseconds(100);

bool is_taken_up(const ConstraintRef& constraint) {
  return constraint && constraint->count > 0 && constraint->running + constraint->waiting >= constraint->count;
}

/// Whether one more request would be among those that the minimum promises a thread.
bool is_promised_thread(const Queue& queue) {
  const ConstraintRef& minimum = queue.settings.min_threads;
  return minimum && minimum->running + minimum->waiting < minimum->count;
}

bool has_full_queue(const ConstraintRef& maximum) {
  if (!maximum || maximum->count == 0) return false;
  // Those for whom a slot is free are not held back by the maximum.
  const std::size_t free_slots = maximum->count - std::min(maximum->running, maximum->count);
  return maximum->waiting >= maximum->queue_size + free_slots;
}

void count_refusal(Counters& counters, Refusal refusal) {
  if (refusal == Refusal::abandoned) {
    ++counters.abandoned;
  } else if (refusal == Refusal::expired) {
    ++counters.expired;
  } else {
    ++counters.rejected;
  }
}

}  // namespace

std::optional<Refusal> Scheduler::check_room(const Queue& queue, int share) const {
  if (queue.closed) return Refusal::stopped;
  if (is_taken_up(queue.settings.capacity)) return Refusal::capacity;
  if (has_full_queue(queue.settings.max_threads)) return Refusal::queue_size;
  if (shared_capacity_in_use_ < settings_.shared_capacity || queue.settings.exempt_from_shared_capacity ||
      is_promised_thread(queue)) {
    return std::nullopt;
  }

  // Queued work of a lower share does not count against a higher one. So the lowest are refused first, nothing is
  // evicted, and the total stays bounded.
  std::size_t in_use = shared_capacity_in_use_;
  for (const auto& [lower_share, waiting] : waiting_by_share_) {
    if (lower_share >= share) break;
    in_use -= waiting;
  }
  if (in_use >= settings_.shared_capacity) return Refusal::shared_capacity;
  return std::nullopt;
}

std::optional<Refusal> Scheduler::admit(Queue& queue, Request& request) {
  Lane& lane = lane_for(queue, request);
  if (const auto refusal = check_room(queue, lane.parent->share)) {
    count_refusal(queue.counters, *refusal);
    return refusal;
  }
  request.place.since = now_;
  request.place.serial = ++serial_;
  request.place.found_no_room =
      is_taken_up(queue.settings.max_threads) || (!may_take_thread(*queue.application) && !is_promised_thread(queue));
  enqueue(lane, request);
  return std::nullopt;
}

void Scheduler::enqueue(Lane& lane, Request& request) {
  request.place.lane = &lane;
  lane.requests.push_back(request);
  count_waiting(lane, 1);
  if (lane.requests.size() > 1) return;
  tree_.set_head(lane, request.place.serial, request.place.since);
  set_lane_waiting(lane, true);
}

void Scheduler::dequeue(Request& request) {
  Lane& lane = *request.place.lane;
  const bool was_head = &lane.requests.front() == &request;
  request.place.lane = nullptr;
  lane.requests.erase(request);
  count_waiting(lane, -1);
  if (lane.requests.empty()) {
    tree_.set_empty(lane);
    set_lane_waiting(lane, false);
  } else if (was_head) {
    tree_.set_head(lane, lane.requests.front().place.serial, lane.requests.front().place.since);
  }
}

void Scheduler::count_waiting(Lane& lane, int change) {
  const WorkManagerSettings& settings = lane.queue->settings;
  waiting_ += change;
  lane.queue->counters.pending += change;
  if (settings.min_threads) settings.min_threads->waiting += change;
  if (settings.max_threads) settings.max_threads->waiting += change;
  if (settings.capacity) settings.capacity->waiting += change;
  if (lane.waiting_at_share != nullptr) {
    *lane.waiting_at_share += change;
    shared_capacity_in_use_ += change;
  }
}

void Scheduler::set_lane_waiting(Lane& lane, bool waiting) {
  const WorkManagerSettings& settings = lane.queue->settings;
  gate_.count_waiting(*lane.route, waiting ? 1 : -1);
  if (settings.longest_wait) expiring_lanes_.include(lane, waiting);
  if (settings.min_threads) {
    settings.min_threads->waiting_lanes.include(lane, waiting);
    review(*settings.min_threads);
  }
}

bool Scheduler::is_abandoned(const Request& request) const {
  switch (request.interest.load(std::memory_order_relaxed)) {
    case Request::Interest::wanted: return false;
    case Request::Interest::none: return true;
    case Request::Interest::only_if_prompt: break;
  }
  return request.place.found_no_room || now_ - request.place.since > prompt_start;
}

std::optional<Refusal> Scheduler::reason_to_drop(const Request& request) const {
  if (is_abandoned(request)) return Refusal::abandoned;
  const auto& longest_wait = request.place.lane->queue->settings.longest_wait;
  if (longest_wait && now_ - request.place.since > *longest_wait) return Refusal::expired;
  return std::nullopt;
}

void Scheduler::drop(Request& request, Refusal refusal, Refusals& refused) {
  refused.push_back({&request, refusal});
  count_refusal(request.place.lane->queue->counters, refusal);
  dequeue(request);
}

bool Scheduler::withdraw(Queue& queue, Request& request) {
  if (request.place.lane == nullptr || request.place.lane->queue != &queue || !is_abandoned(request)) return false;
  count_refusal(queue.counters, Refusal::abandoned);
  dequeue(request);
  return true;
}

void Scheduler::close(Queue& queue, Refusals& refused) {
  queue.closed = true;
  for (auto& [component, route] : queue.routes) {
    for (const auto& lane : route.lanes) {
      while (!lane->requests.empty()) drop(lane->requests.front(), Refusal::stopped, refused);
    }
  }
}

void Scheduler::expire(Refusals& refused) {
  for (auto next = expiring_lanes_.begin(); next != expiring_lanes_.end();) {
    Lane& lane = *next;
    ++next;  // the lane leaves the list when it empties
    while (!lane.requests.empty()) {
      const auto refusal = reason_to_drop(lane.requests.front());
      if (!refusal) break;
      drop(lane.requests.front(), *refusal, refused);
    }
  }
}

}  // namespace reeve::scheduler
