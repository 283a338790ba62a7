// Turns work managers as the descriptors define them into the scheduler's settings. All that name the same request
// class or constraint get the same object, for as long as any of them uses it. Not thread-safe.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <utility>

#include "descriptors/resolution.hpp"
#include "descriptors/text.hpp"
#include "server/scheduler/settings.hpp"

namespace reeve::deployment {

/// What becomes of the values of a class or constraint that exists already.
enum class Existing : std::uint8_t { keep, change };

inline scheduler::ConstraintKind constraint_kind(descriptors::Kind kind) {
  if (kind == descriptors::Kind::min_threads) return scheduler::ConstraintKind::min_threads;
  return kind == descriptors::Kind::capacity ? scheduler::ConstraintKind::capacity
                                             : scheduler::ConstraintKind::max_threads;
}

inline scheduler::KeySource key_source_of(const descriptors::ShareBy& share_by) {
  using Kind = scheduler::KeySource::Kind;
  switch (share_by.key) {
    case descriptors::ShareBy::Key::user: return {Kind::user};
    case descriptors::ShareBy::Key::tenant: return {Kind::tenant};
    case descriptors::ShareBy::Key::client_address: return {Kind::client_address};
    case descriptors::ShareBy::Key::header: break;
  }
  return {Kind::header, descriptors::lower_case(share_by.header)};
}

/// `Pool` is the real pool, or the Scheduler of a rehearsal.
template <typename Pool>
class LimitLinker {
 public:
  explicit LimitLinker(Pool& pool) : pool_(pool) {}

  scheduler::WorkManagerSettings link(const descriptors::ResolvedWorkManager& work_manager, Existing existing) {
    scheduler::WorkManagerSettings settings{.longest_wait = work_manager.options.max_queue_wait,
                                            .id = work_manager.id.key()};
    if (work_manager.request_class) settings.request_class = link(*work_manager.request_class, existing);
    if (work_manager.min_threads) settings.min_threads = link(*work_manager.min_threads, existing);
    if (work_manager.max_threads) settings.max_threads = link(*work_manager.max_threads, existing);
    if (work_manager.capacity) settings.capacity = link(*work_manager.capacity, existing);
    if (const auto& share_by = work_manager.options.share_by) {
      settings.share_by =
          scheduler::ShareBy{.source = key_source_of(*share_by),
                             .max_threads_each = static_cast<std::size_t>(share_by->max_threads_each.value_or(0)),
                             .capacity_each = static_cast<std::size_t>(share_by->capacity_each.value_or(0))};
    }
    return settings;
  }

  void forget_unused() {
    const auto is_unused = [](const auto& entry) { return entry.second.expired(); };
    std::erase_if(classes_, is_unused);
    std::erase_if(constraints_, is_unused);
  }

 private:
  scheduler::RequestClassRef link(const descriptors::ResolvedRequestClass& request_class, Existing existing) {
    scheduler::RequestClassRef object = classes_[request_class.id].lock();
    if (object && existing == Existing::keep) return object;

    scheduler::ClassSettings settings = scheduler::FairShare{request_class.fair_share};
    if (request_class.goal) settings = scheduler::ResponseTime{*request_class.goal};
    if (request_class.id.kind == descriptors::Kind::context) {
      auto& cases = settings.emplace<scheduler::ContextClass>().cases;
      for (const descriptors::ResolvedCase& each : request_class.cases) {
        cases.push_back({each.user, each.group, link(descriptors::ResolvedRequestClass{each.request_class}, existing)});
      }
    }
    if (object) {
      pool_.change(object, std::move(settings));
    } else {
      object = pool_.make_class(request_class.id.name, request_class.id.application, std::move(settings));
      classes_[request_class.id] = object;
    }
    return object;
  }

  scheduler::ConstraintRef link(const descriptors::ResolvedConstraint& constraint, Existing existing) {
    const scheduler::ConstraintSettings settings{
        constraint.count, static_cast<std::size_t>(constraint.queue_size.value_or(std::numeric_limits<int>::max()))};

    const descriptors::Identity& id = constraint.id;
    scheduler::ConstraintRef object = constraints_[id].lock();
    if (!object) {
      object = pool_.make_constraint(constraint_kind(id.kind), id.name, id.application, settings);
      constraints_[id] = object;
    } else if (existing == Existing::change) {
      pool_.change(object, settings);
    }
    return object;
  }

  Pool& pool_;
  std::map<descriptors::Identity, std::weak_ptr<scheduler::RequestClass>> classes_;
  std::map<descriptors::Identity, std::weak_ptr<scheduler::Constraint>> constraints_;
};

}  // namespace reeve::deployment
