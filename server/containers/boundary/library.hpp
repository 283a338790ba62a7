// One loaded library, and the calls in both directions. Thread-safe.
//
// A worker that has run its code may hold thread-local objects of the library's. So each such worker shares ownership
// of the library until its thread has ended, and the last owner closes it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>

#include "modules/loader/staged_library.hpp"
#include "server/containers/application_context.hpp"
#include "server/containers/boundary/call.hpp"
#include "server/containers/boundary/handles.hpp"

namespace reeve::containers {

class ModuleTransport;

class Library {
 public:
  /// Serves the calls that name no resource. Returns false for an operation that it does not know.
  using HostCallHandler = std::function<bool(Call&)>;

  /// Runs the library's static constructors on this worker. Throws loader::LoadError.
  static std::shared_ptr<Library> load(loader::StagedLibrary staged, ApplicationContext& context, HostCallHandler host);

  Library(loader::StagedLibrary staged, ApplicationContext& context, HostCallHandler host);
  ~Library();
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  const std::string& name() const { return name_; }
  ApplicationContext& context() const { return context_; }
  Handles& handles() { return handles_; }

  /// Runs application code. Returns the answer, or throws Failure.
  template <typename... Fields>
  std::string call(std::uint32_t operation, wire::Number handle, const Fields&... fields) {
    return send(operation, wire::pack(handle, fields...), {});
  }
  std::string send(std::uint32_t operation, wire::Text message, std::string_view component);

  /// A copy of a component's name that lasts as long as the library.
  std::string_view keep_name(const std::string& component) EXCLUDES(mutex_);

  /// Call this when none of its code is to run again. It refuses the library's further calls, frees the resources that
  /// it held, and replaces the workers that entered it so that it can be closed.
  void retire();

 private:
  struct Endpoint;

  bool route(Call& call);

  ApplicationContext& context_;  ///< until retire()
  MappedLibraries& mapped_libraries_;
  const HostCallHandler host_;
  Handles handles_{context_.quotas.handles};
  std::shared_ptr<Endpoint> endpoint_;
  const std::string name_;
  const std::string application_;
  const int version_;
  std::unique_ptr<ModuleTransport> transport_;
  Mutex mutex_;
  std::set<std::string> component_names_ GUARDED_BY(mutex_);
  std::shared_ptr<const void> self_;  ///< what workers pin; until retire()
};

/// Owns an object inside a module, and keeps its application from unloading while it exists.
class ModuleObject {
 public:
  /// `component` names the object in a crash record, and must outlive it.
  ModuleObject(Library& library, wire::Number handle, std::string_view component)
      : library_(library), handle_(handle), component_(component), pass_(library.context().objects.enter()) {}

  /// May run on any thread. If application code may not run there, a worker destroys the object a little later.
  ~ModuleObject();
  ModuleObject(const ModuleObject&) = delete;
  ModuleObject& operator=(const ModuleObject&) = delete;

  /// Takes the object whose handle is the call's next field.
  static std::shared_ptr<ModuleObject> adopt(Call& call);

  Library& library() const { return library_; }
  wire::Number handle() const { return handle_; }

  template <typename... Fields>
  std::string call(std::uint32_t operation, const Fields&... fields) const {
    return send(operation, wire::pack(handle_, fields...));
  }

  /// `message` starts with handle().
  std::string send(std::uint32_t operation, wire::Text message) const {
    return library_.send(operation, message, component_);
  }

 private:
  Library& library_;
  const wire::Number handle_;
  const std::string_view component_;
  Gate::Pass pass_;
};

using ObjectRef = std::shared_ptr<ModuleObject>;

}  // namespace reeve::containers
