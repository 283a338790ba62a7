#include "server/containers/work/calendar_timers.hpp"

#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "descriptors/text.hpp"
#include "server/containers/boundary/call.hpp"
#include "server/containers/work/timer_stores.hpp"

namespace reeve::containers {
namespace {

void check_timer_name(std::string_view name) {
  constexpr std::size_t longest = 100;
  constexpr std::string_view allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-";
  if (name.size() <= longest && name.find_first_not_of(allowed) == std::string_view::npos) return;
  throw Failure{REEVE_FAILED,
                fmt::format("{} cannot be a timer's name: use at most {} letters, digits, '.', '_' or '-'",
                            descriptors::quote(name), longest)};
}

}  // namespace

std::shared_ptr<CalendarActivity> CalendarTimers::create(wire::Reader& fields) {
  const auto [period, expression, zone] = fields.read<Duration, wire::Text, wire::Text>();
  const auto name = fields.next<std::string>();
  const bool asks_for_one_member = fields.next<bool>();
  resources::CalendarSchedule schedule = period == Duration::zero()
                                             ? resources::CalendarSchedule::cron(expression, zone)
                                             : resources::CalendarSchedule::every(period);
  check_timer_name(name);
  if (name.empty() && asks_for_one_member) throw Failure{REEVE_FAILED, "a timer that runs on one member needs a name"};

  TimerStores& stores = context_.services.timer_stores;
  const bool one_member = asks_for_one_member && stores.is_in_cluster();
  std::shared_ptr<resources::TimerStore> store = name.empty() ? std::make_shared<resources::MemoryTimerStore>()
                                                              : stores.open(context_.application, name, one_member);
  const resources::CalendarTimer::Settings settings{
      .description = "timer " + descriptors::quote(name.empty() ? schedule.text() : name),
      .server = stores.server(),
      .log = context_.log};
  auto activity = std::make_shared<CalendarActivity>(
      name, one_member, std::make_unique<resources::CalendarTimer>(std::move(schedule), std::move(store), settings));
  if (name.empty()) return activity;

  const Lock lock{mutex_};
  if (named_.size() >= most_names && !named_.contains(name)) {
    throw Failure{REEVE_REJECTED, fmt::format("one version of an application may use {} names for timers", most_names)};
  }
  if (const auto other = named_[name].lock(); other && !other->has_ended) {
    throw Failure{REEVE_FAILED, fmt::format("the application already has a timer named '{}'", name)};
  }
  named_[name] = activity;
  ever_named_.add(activity);
  return activity;
}

void CalendarTimers::abandon() {
  const Lock lock{mutex_};
  for (const auto& activity : ever_named_.living()) activity->timer().abandon();
}

}  // namespace reeve::containers
