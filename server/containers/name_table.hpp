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
#include "server/support/read_mostly.hpp"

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
  std::optional<std::string> rival_for(std::string_view name, const std::string& application) const {
    return table_.read([&](const Table& table) -> std::optional<std::string> {
      const auto found = table.rows.find(name);
      if (found == table.rows.end() || found->second.application == application) return std::nullopt;
      return found->second.application;
    });
  }

  /// Replaces all the names of `application`. None of them may belong to another application.
  void publish(const std::string& application, const Names& names, Gate* gate, const Descriptor& descriptor = nullptr) {
    table_.write([&](Table& table) {
      for (const std::string& name : std::exchange(table.names_of[application], {})) table.rows.erase(name);
      for (const auto& [name, target] : names) {
        table.rows[name] = {application, target, gate};
        table.names_of[application].push_back(name);
      }
      table.descriptors[application] = descriptor;
      if (!names.empty()) return;
      table.names_of.erase(application);
      table.descriptors.erase(application);
    });
  }

  /// What was published with the application's names, which is also known while it is stopped. May be null.
  Descriptor descriptor_of(const std::string& application) const {
    return table_.read([&](const Table& table) {
      const auto found = table.descriptors.find(application);
      return found != table.descriptors.end() ? found->second : nullptr;
    });
  }

  Entry enter(std::string_view name) const {
    return table_.read([name](const Table& table) {
      const auto found = table.rows.find(name);
      return found == table.rows.end() ? Entry{} : enter(found->second);
    });
  }

  /// Enters by the longest name that `path` starts with. Only whole segments match: /shop matches /shop/cart but not
  /// /shopping.
  Entry enter_by_prefix(std::string_view path) const {
    return table_.read([&path](const Table& table) {
      for (;;) {
        if (const auto found = table.rows.find(path); found != table.rows.end()) return enter(found->second);
        const std::size_t slash = path.rfind('/', longest_name);
        if (slash == std::string_view::npos) return Entry{};
        path = path.substr(0, slash);
      }
    });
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

  struct Table {
    std::unordered_map<std::string, Row, Hash, std::equal_to<>> rows;
    std::unordered_map<std::string, std::vector<std::string>> names_of;
    std::unordered_map<std::string, Descriptor> descriptors;
  };

  ReadMostly<Table> table_;
};

}  // namespace reeve::containers
