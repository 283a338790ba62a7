// A module's library, mapped into this process. Not thread-safe.
//
// Every thread that has run its code must end before it is closed, because thread-local destructors run at thread exit.
#pragma once

#include <reeve/abi.h>

#include "modules/loader/staged_library.hpp"

namespace reeve::loader {

class DynamicLibrary {
 public:
  /// Runs the library's static constructors. Throws LoadError.
  explicit DynamicLibrary(StagedLibrary staged);
  ~DynamicLibrary();
  DynamicLibrary(const DynamicLibrary&) = delete;
  DynamicLibrary& operator=(const DynamicLibrary&) = delete;

  /// Valid until close().
  const reeve_module& module() const { return *module_; }

  const StagedLibrary& staged() const { return staged_; }

  /// Runs the static destructors and unmaps the library, unless staged().retention() keeps it. Returns whether the code
  /// has really left the process. If it has not, the copy stays on disk so that stacks can still be symbolised, and the
  /// server removes it at its next start.
  bool close() noexcept;

  /// Leaves the library mapped for good, as when a stuck thread is still inside it.
  void abandon() noexcept;

 private:
  StagedLibrary staged_;
  void* handle_ = nullptr;
  const reeve_module* module_ = nullptr;
  bool unmapped_ = false;
};

}  // namespace reeve::loader
