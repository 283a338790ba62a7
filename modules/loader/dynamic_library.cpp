#include "modules/loader/dynamic_library.hpp"

#include <dlfcn.h>

#include <utility>

#include "modules/loader/mapping.hpp"

namespace reeve::loader {

DynamicLibrary::DynamicLibrary(StagedLibrary staged) : staged_(std::move(staged)) {
  try {
    const Mapping mapping = map_module(staged_.path(), staged_.stays_mapped());
    handle_ = mapping.handle;
    module_ = mapping.module;
  } catch (const LoadError& error) {
    throw LoadError{staged_.display_name() + ": " + error.what()};
  }
}

DynamicLibrary::~DynamicLibrary() {
  if (!close()) staged_.keep_file();
}

bool DynamicLibrary::close() noexcept {
  if (handle_ == nullptr) return unmapped_;
  ::dlclose(std::exchange(handle_, nullptr));
  // dlclose also succeeds when it keeps the library, as it does for a living thread's per-thread destructor. The
  // handle found here is never closed, or that library's destructors would run in some later dlclose, at no set time.
  unmapped_ = ::dlopen(staged_.path().c_str(), RTLD_LAZY | RTLD_NOLOAD) == nullptr;
  return unmapped_;
}

void DynamicLibrary::abandon() noexcept { handle_ = nullptr; }

}  // namespace reeve::loader
