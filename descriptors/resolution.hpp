// Which work manager each component gets, with every reference followed.
//
// A Resolution is a copyable value that refers to none of its inputs. It never changes once it is made, so any number
// of threads may search it.
#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "descriptors/diagnostics.hpp"
#include "descriptors/model/application.hpp"
#include "descriptors/model/domain.hpp"

namespace reeve::descriptors {

enum class Scope : std::uint8_t { module, application, domain, built_in };

// "module", "application", "domain" or "default".
std::string_view to_string(Scope scope);

// Names a work manager, request class or constraint. Two equal identities mean the same object in the server, even in
// different applications, versions and reloads.
struct Identity {
  Scope scope = Scope::built_in;
  std::string application;  // empty in the domain and for the built-in default
  std::string module;       // empty outside modules
  Kind kind = Kind::work_manager;
  std::string name;

  // A string that differs for any two identities that differ.
  std::string key() const;

  auto operator<=>(const Identity&) const = default;
};

// `defined` is false for a name that was found nowhere; it then has its name and no value.
struct ResolvedConstraint {
  Identity id;
  Location location;  // of its value
  bool defined = true;
  std::optional<int> count;  // none: no constraint. With a data source, its capacity
  std::string pool;          // as written
  std::string data_source;   // the name of the one that `pool` found
  std::optional<int> queue_size;

  bool operator==(const ResolvedConstraint&) const = default;
};

// A class that work can run in: fair-share or response-time.
struct ResolvedClass {
  Identity id;
  Location location;  // of its value
  bool defined = true;
  int fair_share = default_fair_share;  // also for a response-time class without a goal
  std::optional<std::chrono::milliseconds> goal;

  bool operator==(const ResolvedClass&) const = default;
};

struct ResolvedCase {
  std::string user;  // one of the two may be empty
  std::string group;
  ResolvedClass request_class;

  bool operator==(const ResolvedCase&) const = default;
};

// A fair-share, response-time or context class; `id.kind` says which.
struct ResolvedRequestClass : ResolvedClass {
  std::vector<ResolvedCase> cases;

  bool operator==(const ResolvedRequestClass&) const = default;
};

struct ResolvedWorkManager {
  Identity id;
  Location location;
  Targets targets;
  std::optional<ResolvedRequestClass> request_class;  // none: each instance has its own share of 50
  std::optional<ResolvedConstraint> min_threads;
  std::optional<ResolvedConstraint> max_threads;
  std::optional<ResolvedConstraint> capacity;
  WorkManagerOptions options;

  bool operator==(const ResolvedWorkManager&) const = default;
};

// A work manager or pool that was not chosen, because an inner scope defines one of the same name.
struct HiddenDefinition {
  Scope scope = Scope::domain;
  Location location;
  bool pool = false;
};

// The result of looking up a dispatch policy. Exactly one of the two pointers is set; it points into the Resolution.
struct Dispatch {
  const ResolvedWorkManager* work_manager = nullptr;
  const ThreadPool* pool = nullptr;
  Scope found_in = Scope::built_in;
  bool missing = false;  // a name was given and found nowhere, so this is the default
  std::vector<HiddenDefinition> hidden;

  const std::string& name() const { return pool != nullptr ? pool->name : work_manager->id.name; }
  const Location& location() const { return pool != nullptr ? pool->location : work_manager->location; }
};

enum class ComponentKind : std::uint8_t { servlet, bean };

struct Component {
  std::string module;
  std::string name;  // "*" stands for the module's own policy
  ComponentKind kind = ComponentKind::servlet;
  std::optional<Name> dispatch_policy;  // a servlet without one of its own has the module's
  bool is_route = false;                // a route is looked up as a servlet is

  // "servlet", "route" or "bean".
  std::string_view kind_name() const;
};

// Whether a library's code names the dispatch policy. Its location is then that library as a whole.
inline bool is_from_code(const Name& policy) { return policy.location.known() && policy.location.line() == 0; }

// Adds to the module's servlets, or replaces there, one that has been completed from what its library registers. That
// is done only for a route or a policy from code, since the module's own policy says all that there is to say of the
// rest.
void add_registered_servlet(Module& module, const Servlet& servlet);

class Resolution {
 public:
  // `domain` may be null. What is wrong within the domain was reported when it was read, and is not repeated.
  Resolution(const Application& application, const Domain* domain, Diagnostics& diagnostics);
  // The domain alone, for hand-offs and housekeeping.
  explicit Resolution(const Domain& domain);

  const std::string& application() const { return application_; }
  // Those of the modules, of the application and of the domain, then the built-in default.
  const std::vector<ResolvedWorkManager>& work_managers() const { return work_managers_; }
  const std::vector<ThreadPool>& thread_pools() const { return thread_pools_; }
  const std::vector<Component>& components() const { return components_; }

  // Searches the module, the application, the domain's work managers and its pools for `name`; then all of them for
  // "default"; then gives the built-in default. An empty name asks for the default.
  Dispatch find(std::string_view module, std::string_view name) const;

  // The policy of a component, whether or not a descriptor declares it. A bean that has none runs on its caller's
  // thread, or on the default if it is message-driven.
  std::optional<Name> dispatch_policy(std::string_view module, ComponentKind kind, std::string_view component) const;
  // Looks up the component's dispatch policy with find().
  Dispatch dispatch(std::string_view module, ComponentKind kind, std::string_view component) const;

 private:
  bool search(std::string_view module, std::string_view name, Dispatch& result) const;
  void index();

  std::string application_;
  std::vector<ResolvedWorkManager> work_managers_;
  std::vector<ThreadPool> thread_pools_;
  std::vector<Component> components_;
  // Positions in the three lists, by name and then nearest scope first.
  std::multimap<std::string, std::size_t, std::less<>> work_manager_index_;
  std::multimap<std::string, std::size_t, std::less<>> pool_index_;
  std::multimap<std::string, std::size_t, std::less<>> component_index_;
};

}  // namespace reeve::descriptors
