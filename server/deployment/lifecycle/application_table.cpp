#include "server/deployment/lifecycle/application_table.hpp"

#include <algorithm>
#include <stdexcept>

namespace reeve::deployment {

std::string Deployed::state() const {
  if (running && running->has_crashed()) return "restarting";
  if (running) return running->application().context().in_admin_mode ? "admin" : "running";
  if (!activity.empty()) return activity;
  return failure.empty() ? "stopped" : "failed";
}

std::string Deployed::reason() const {
  if (running && running->has_crashed()) return "its process " + running->application().isolation().cause();
  return failure.empty() ? manifest.stopped_because : failure;
}

DeploymentLock::DeploymentLock(ApplicationTable& table, const ApplicationStore& store, std::string name,
                               std::string_view activity)
    : table_(table), store_(store), name_(std::move(name)) {
  ApplicationStore::check_name(name_);
  const Lock lock{table_.mutex_};
  Deployed& entry = table_.entries_[name_];
  if (!entry.activity.empty()) {
    throw std::runtime_error{fmt::format("{} is {}: try again when that has ended", name_, entry.activity)};
  }
  entry.manifest.name = name_;
  entry.activity = activity;
}

DeploymentLock::~DeploymentLock() {
  store_.sweep(get().manifest);
  const Lock lock{table_.mutex_};
  Deployed& entry = table_.entries_[name_];
  entry.activity.clear();
  if (!entry.manifest.current && entry.failure.empty()) table_.entries_.erase(name_);
}

Deployed DeploymentLock::get() const {
  const Lock lock{table_.mutex_};
  return table_.entries_[name_];
}

void DeploymentLock::set(Deployed deployed) const {
  const Lock lock{table_.mutex_};
  std::swap(table_.entries_[name_], deployed);  // what it replaces is destroyed after the lock
}

std::vector<Deployed> ApplicationTable::all() const {
  std::vector<Deployed> entries;
  {
    const Lock lock{mutex_};
    for (const auto& [name, entry] : entries_) entries.push_back(entry);
  }
  std::ranges::stable_sort(entries, {}, [](const Deployed& entry) { return entry.manifest.sequence; });
  return entries;
}

std::optional<Deployed> ApplicationTable::find(const std::string& name) const {
  const Lock lock{mutex_};
  const auto found = entries_.find(name);
  return found != entries_.end() ? std::optional{found->second} : std::nullopt;
}

void ApplicationTable::add(const VersionRef& version) {
  const Lock lock{mutex_};
  versions_.add(version);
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
