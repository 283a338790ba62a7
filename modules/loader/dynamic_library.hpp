// A module's library, mapped into this process. Not thread-safe.
//
// Before it is closed, every thread that has run its code must have ended: per-thread destructors outlive a call.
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

  /// Runs the static destructors and unmaps, unless staged().stays_mapped(). Returns whether the code has really left
  /// the process. The copy is removed at destruction; that of a library that is still mapped stays, so that stacks
  /// can be symbolised, and is for the folder's owner to sweep at the next start.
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
