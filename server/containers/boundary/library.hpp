// One loaded library, and the calls in both directions. Thread-safe.
//
// Each worker that enters it shares its ownership until that worker has been joined; the last owner closes it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "modules/loader/library.hpp"
#include "server/containers/boundary/call.hpp"
#include "server/containers/boundary/handles.hpp"
#include "server/containers/context.hpp"

namespace reeve::containers {

class Library {
 public:
  /// Serves the calls that name no resource. Returns false for an operation that it does not know.
  using Host = std::function<bool(Call&)>;

  /// Runs the library's static constructors on this worker. Throws loader::LoadError.
  static std::shared_ptr<Library> load(loader::StagedLibrary staged, Context& context, Host host);

  Library(loader::StagedLibrary staged, Context& context, Host host);
  ~Library();
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  const std::string& name() const { return library_.staged().display_name(); }
  Context& context() const { return context_; }
  Handles& handles() { return handles_; }

  /// Runs application code. Returns the answer, or throws Failure.
  template <typename... Fields>
  std::string call(std::uint32_t operation, wire::Number handle, const Fields&... fields) {
    return send(operation, wire::pack(handle, fields...));
  }
  std::string send(std::uint32_t operation, wire::Text message);

  /// Once none of its code is to run again: refuses its calls, frees what it held, and has the workers that entered it
  /// replaced so that it can be closed.
  void retire();

 private:
  struct Endpoint;

  static std::uint32_t on_call(void* endpoint, std::uint32_t operation, reeve_bytes message, reeve_sink sink) noexcept;
  bool route(Call& call);

  Context& context_;  ///< until retire()
  LibraryLedger& ledger_;
  const Host host_;
  Handles handles_;
  std::shared_ptr<Endpoint> endpoint_;
  loader::Library library_;
  void* attachment_ = nullptr;
  std::shared_ptr<const void> self_;  ///< what workers pin; until retire()
};

/// Owns an object inside a module, and keeps its application from finishing its stop.
class ModuleObject {
 public:
  ModuleObject(Library& library, wire::Number handle)
      : library_(library), handle_(handle), pass_(library.context().objects.enter()) {}

  /// On any thread: where application code may not run, the object is destroyed a little later on a worker.
  ~ModuleObject();
  ModuleObject(const ModuleObject&) = delete;
  ModuleObject& operator=(const ModuleObject&) = delete;

  /// Takes the object whose handle is the call's next field.
  static std::shared_ptr<ModuleObject> adopt(Call& call);

  Library& library() const { return library_; }
  wire::Number handle() const { return handle_; }

  template <typename... Fields>
  std::string call(std::uint32_t operation, const Fields&... fields) const {
    return library_.call(operation, handle_, fields...);
  }

 private:
  Library& library_;
  const wire::Number handle_;
  Gate::Pass pass_;
};

using ObjectRef = std::shared_ptr<ModuleObject>;

}  // namespace reeve::containers
