#include "server/support/on_demand.hpp"

#include <dlfcn.h>

#include <stdexcept>

#include <fmt/core.h>

namespace reeve {

void* find_function(const char* library, const char* function) {
  void* handle = ::dlopen(library, RTLD_NOW | RTLD_LOCAL);
  void* found = handle != nullptr ? ::dlsym(handle, function) : nullptr;
  if (found == nullptr) throw std::runtime_error{fmt::format("cannot load {}: {}", library, ::dlerror())};
  return found;
}

}  // namespace reeve
