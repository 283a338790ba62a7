// Names by which an application is reached from outside: context roots, or beans' global names. Thread-safe.
//
// An application keeps its names while it is stopped. Finding a target and entering its gate happen under one lock.
// So no call is refused during a switch to a new version, and the old target can be destroyed once its gate is empty.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "server/containers/gate.hpp"
#include "server/support/mutex.hpp"

namespace reeve::descriptors {
struct Application;
}

namespace reeve::containers {

template <typename Target>
class NameTable {
 public:
  /// The targets of a stopped application are null.
  using Names = std::map<std::string, Target*>;

  using Descriptor = std::shared_ptr<const descriptors::Application>;

  struct Entry {
    Target* target = nullptr;  ///< null when the name is unknown or its application is stopped
    Gate::Pass pass;
    std::string stopped_application;
  };

  /// The other application that has this name, if any.
  std::optional<std::string> rival_for(std::string_view name, const std::string& application) const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    const auto found = rows_.find(name);
    if (found == rows_.end() || found->second.application == application) return std::nullopt;
    return found->second.application;
  }

  /// Replaces all the names of `application`. None of them may belong to another application.
  void publish(const std::string& application, const Names& names, Gate* gate, const Descriptor& descriptor = nullptr)
      EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    for (const std::string& name : std::exchange(names_of_[application], {})) rows_.erase(name);
    for (const auto& [name, target] : names) {
      rows_[name] = {application, target, gate};
      names_of_[application].push_back(name);
    }
    descriptors_[application] = descriptor;
    if (!names.empty()) return;
    names_of_.erase(application);
    descriptors_.erase(application);
  }

  /// What was published with the application's names, which is also known while it is stopped. May be null.
  Descriptor descriptor_of(const std::string& application) const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    const auto found = descriptors_.find(application);
    return found != descriptors_.end() ? found->second : nullptr;
  }

  Entry enter(std::string_view name) const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    const auto found = rows_.find(name);
    return found == rows_.end() ? Entry{} : enter(found->second);
  }

  /// Enters by the longest name that `path` starts with. Only whole segments match: /shop matches /shop/cart but not
  /// /shopping.
  Entry enter_by_prefix(std::string_view path) const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    for (;;) {
      if (const auto found = rows_.find(path); found != rows_.end()) return enter(found->second);
      const std::size_t slash = path.rfind('/', longest_name);
      if (slash == std::string_view::npos) return {};
      path = path.substr(0, slash);
    }
  }

 private:
  /// Keeps a path of thousands of segments from being hashed once for each.
  static constexpr std::size_t longest_name = 512;

  struct Row {
    std::string application;
    Target* target = nullptr;
    Gate* gate = nullptr;
  };

  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  static Entry enter(const Row& row) {
    Gate::Pass pass = row.target != nullptr ? row.gate->try_enter() : nullptr;
    if (!pass) return {nullptr, nullptr, row.application};
    return {row.target, std::move(pass), {}};
  }

  mutable Mutex mutex_;
  std::unordered_map<std::string, Row, Hash, std::equal_to<>> rows_ GUARDED_BY(mutex_);
  std::unordered_map<std::string, std::vector<std::string>> names_of_ GUARDED_BY(mutex_);
  std::unordered_map<std::string, Descriptor> descriptors_ GUARDED_BY(mutex_);
};

}  // namespace reeve::containers
