#include "modules/loader/mapping.hpp"

#include <cxxabi.h>
#include <dlfcn.h>

#include <cstdlib>
#include <memory>
#include <string>

#include "modules/loader/load_error.hpp"

namespace reeve::loader {
namespace {

std::string demangled(const std::string& symbol) {
  // A plain C name such as "f" would be read as a type.
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> name{abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                         &std::free};
  return name ? name.get() : symbol;
}

std::string explain_dlopen_failure(const std::string& copy) {
  const char* reported = ::dlerror();
  std::string text = reported != nullptr ? reported : "";
  if (text.starts_with(copy + ": ")) text.erase(0, copy.size() + 2);
  if (const std::size_t at = text.find(copy); at != std::string::npos) text.replace(at, copy.size(), "it");

  constexpr std::string_view undefined = "undefined symbol: ";
  if (const std::size_t at = text.find(undefined); at != std::string::npos) {
    const std::size_t start = at + undefined.size();
    const std::string symbol = text.substr(start, text.find(',', start) - start);  // a version may follow
    text.replace(start, symbol.size(), demangled(symbol));
    text += ". Define it, or link the library that does";
  }
  return "it cannot be loaded: " + text;
}

const reeve_module* module_table(void* handle) {
  const auto entry = reinterpret_cast<reeve_entry_function>(::dlsym(handle, REEVE_ENTRY_SYMBOL));
  const reeve_module* module = entry != nullptr ? entry() : nullptr;
  if (module == nullptr) throw LoadError{"its " REEVE_ENTRY_SYMBOL " gives no module"};
  if (module->abi_major != REEVE_ABI_MAJOR) {
    throw LoadError{"it was built for version " + std::to_string(module->abi_major) +
                    " of the module ABI, and this server speaks version " + std::to_string(REEVE_ABI_MAJOR) +
                    ". Rebuild it with this server's SDK"};
  }
  // The table may grow, but these members have always been there.
  if (module->size < offsetof(reeve_module, call) + sizeof module->call || module->attach == nullptr ||
      module->call == nullptr) {
    throw LoadError{"its " REEVE_ENTRY_SYMBOL " gives an incomplete table"};
  }
  return module;
}

}  // namespace

Mapping map_module(const std::filesystem::path& copy, const Retention& retention) {
  void* handle = ::dlopen(copy.c_str(), RTLD_NOW | RTLD_LOCAL | (retention.keeps_module ? RTLD_NODELETE : 0));
  if (handle == nullptr) throw LoadError{explain_dlopen_failure(copy)};
  for (const std::string& name : retention.kept_libraries) {
    if (void* library = ::dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE)) ::dlclose(library);
  }
  try {
    return {handle, module_table(handle)};
  } catch (...) {
    ::dlclose(handle);
    throw;
  }
}

}  // namespace reeve::loader
