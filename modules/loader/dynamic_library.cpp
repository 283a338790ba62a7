#include "modules/loader/dynamic_library.hpp"

#include <dlfcn.h>

#include <utility>

#include "modules/loader/mapping.hpp"

namespace reeve::loader {

DynamicLibrary::DynamicLibrary(StagedLibrary staged) : staged_(std::move(staged)) {
  try {
    const Mapping mapping = map_module(staged_.path(), staged_.retention());
    staged_.keep_needed_files();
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
  // dlclose also succeeds when it keeps the library mapped, as it does while a live thread has a thread-local object of
  // the library's. The handle found here is never closed: the library's destructors would then run inside some later,
  // unrelated dlclose.
  unmapped_ = ::dlopen(staged_.path().c_str(), RTLD_LAZY | RTLD_NOLOAD) == nullptr;
  return unmapped_;
}

void DynamicLibrary::abandon() noexcept { handle_ = nullptr; }

}  // namespace reeve::loader
