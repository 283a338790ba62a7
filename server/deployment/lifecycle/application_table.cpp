#include "server/deployment/lifecycle/application_table.hpp"

#include <algorithm>
#include <stdexcept>

namespace reeve::deployment {
namespace {

/// An interrupted holder needs up to three seconds to end the version that it was starting.
constexpr std::chrono::seconds wait_for_interrupted_holder{5};

}  // namespace

ApplicationState Deployed::state() const {
  if (!running) return activity.value_or(failure.empty() ? ApplicationState::stopped : ApplicationState::failed);
  if (running->has_crashed()) return ApplicationState::restarting;
  return running->application().context().state.in_admin_mode() ? ApplicationState::admin : ApplicationState::running;
}

std::string Deployed::reason() const {
  if (running && running->has_crashed()) return "its process " + running->application().isolation().cause();
  return failure.empty() ? manifest.stopped_because : failure;
}

DeploymentLock::DeploymentLock(ApplicationTable& table, const ApplicationStore& store, std::string name,
                               ApplicationState activity, Interrupt interrupt)
    : table_(table), store_(store), name_(std::move(name)) {
  ApplicationStore::check_name(name_);
  const Lock lock{table_.mutex_};
  ApplicationTable::Entry& entry = table_.entries_[name_];
  Deployed& deployed = entry.deployed;
  if (interrupt == Interrupt::restart && deployed.activity == ApplicationState::restarting) interrupt_holder(entry);
  if (deployed.activity) {
    throw std::runtime_error{
        fmt::format("{} is {}: try again when that has ended", name_, to_string(*deployed.activity))};
  }
  deployed.manifest.name = name_;
  deployed.activity = activity;
}

void DeploymentLock::interrupt_holder(ApplicationTable::Entry& entry) {
  ++entry.interrupters;
  VersionRef starting = entry.starting.lock();
  table_.mutex_.unlock();
  if (starting) starting->abandon_start();
  starting.reset();
  table_.mutex_.lock();

  const TimePoint deadline = Clock::now() + wait_for_interrupted_holder;
  while (entry.deployed.activity && Clock::now() < deadline) table_.unlocked_.wait(table_.mutex_, deadline);
  --entry.interrupters;
}

DeploymentLock::~DeploymentLock() {
  store_.sweep(get().manifest);
  const Lock lock{table_.mutex_};
  ApplicationTable::Entry& entry = table_.entries_[name_];
  entry.deployed.activity.reset();
  entry.starting.reset();
  if (!entry.deployed.manifest.current && entry.deployed.failure.empty() && entry.interrupters == 0) {
    table_.entries_.erase(name_);
  }
  table_.unlocked_.notify_all();
}

Deployed DeploymentLock::get() const {
  const Lock lock{table_.mutex_};
  return table_.entries_[name_].deployed;
}

void DeploymentLock::set(Deployed deployed) const {
  const Lock lock{table_.mutex_};
  std::swap(table_.entries_[name_].deployed, deployed);  // the old value is destroyed after the mutex is released
}

void DeploymentLock::add_starting(const VersionRef& version) const {
  const Lock lock{table_.mutex_};
  ApplicationTable::Entry& entry = table_.entries_[name_];
  if (entry.interrupters > 0) throw std::runtime_error{"the start was abandoned for another command of the operator's"};
  entry.starting = version;
  table_.versions_.add(version);
}

std::vector<Deployed> ApplicationTable::all() const {
  std::vector<Deployed> entries;
  {
    const Lock lock{mutex_};
    for (const auto& [name, entry] : entries_) entries.push_back(entry.deployed);
  }
  std::ranges::stable_sort(entries, {}, [](const Deployed& entry) { return entry.manifest.sequence; });
  return entries;
}

std::optional<Deployed> ApplicationTable::find(const std::string& name) const {
  const Lock lock{mutex_};
  const auto found = entries_.find(name);
  return found != entries_.end() ? std::optional{found->second.deployed} : std::nullopt;
}

std::vector<VersionRef> ApplicationTable::versions() const {
  std::vector<VersionRef> living;
  {
    const Lock lock{mutex_};
    living = versions_.living();
  }
  std::erase_if(living, [](const VersionRef& version) { return version->wait_until_unloaded({}); });
  return living;
}

}  // namespace reeve::deployment
