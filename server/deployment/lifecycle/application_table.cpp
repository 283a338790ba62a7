#include "server/deployment/lifecycle/application_table.hpp"

#include <algorithm>
#include <stdexcept>

namespace reeve::deployment {
namespace {

/// An interrupted holder needs up to three seconds to end the version that it was starting.
constexpr std::chrono::seconds wait_for_interrupted_holder{10};

bool may_interrupt(DeploymentLock::Interrupt interrupt, ApplicationState wanted, ApplicationState holder) {
  if (interrupt == DeploymentLock::Interrupt::restart) return holder == ApplicationState::restarting;
  // A repeated `undeploy` must not cut short the drain of the first.
  const bool is_repeated = wanted == ApplicationState::undeploying && holder == wanted;
  return interrupt == DeploymentLock::Interrupt::anybody && !is_repeated;
}

}  // namespace

ApplicationState Deployed::state() const {
  // It stays failed during the server's own attempts to start it again.
  if (!running && !failure.empty() && activity == ApplicationState::restarting) return ApplicationState::failed;
  if (!running) return activity.value_or(failure.empty() ? ApplicationState::stopped : ApplicationState::failed);
  if (running->has_crashed()) return ApplicationState::restarting;
  return running->application().context().state.in_admin_mode() ? ApplicationState::admin : ApplicationState::running;
}

std::string Deployed::reason() const {
  if (running && running->has_crashed()) return "its process " + running->application().isolation().cause();
  return failure.empty() ? manifest.stopped_because : failure;
}

DeploymentLock::DeploymentLock(ApplicationTable& table, const ApplicationStore& store, std::string name,
                               ApplicationState activity, Interrupt interrupt, std::stop_source operation)
    : table_(table), store_(store), name_(std::move(name)), interruption_(operation.get_token()) {
  ApplicationStore::check_name(name_);
  const TimePoint deadline = Clock::now() + wait_for_interrupted_holder;
  const Lock lock{table_.mutex_};
  while (const std::optional<ApplicationState> holder = table_.entries_[name_].deployed.activity) {
    if (!may_interrupt(interrupt, activity, *holder) || Clock::now() >= deadline) {
      throw std::runtime_error{fmt::format("{} is {}: try again when that has ended", name_, to_string(*holder))};
    }
    was_taken_over_ = true;
    table_.entries_[name_].holder.request_stop();  // its callbacks take only a version's mutex, which is a leaf
    table_.unlocked_.wait(table_.mutex_, deadline);
  }
  ApplicationTable::Entry& entry = table_.entries_[name_];
  entry.deployed.manifest.name = name_;
  entry.deployed.activity = activity;
  entry.holder = std::move(operation);
}

DeploymentLock::~DeploymentLock() {
  store_.sweep(get().manifest);
  const Lock lock{table_.mutex_};
  Deployed& deployed = table_.entries_[name_].deployed;
  deployed.activity.reset();
  if (!deployed.manifest.current && deployed.failure.empty()) table_.entries_.erase(name_);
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

void DeploymentLock::add_version(const VersionRef& version) const {
  const Lock lock{table_.mutex_};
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
