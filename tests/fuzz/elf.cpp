// The input is a list of changes to a small shared library, each an offset of two bytes and a new byte. The result is
// read and edited as a deployed library is.
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <string>

#include "modules/loader/elf_editor.hpp"
#include "modules/loader/load_error.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace reeve::fuzz {
namespace {

std::string small_library() {
  link_map* library = nullptr;
  require(::dlinfo(::dlopen("libdl.so.2", RTLD_LAZY), RTLD_DI_LINKMAP, static_cast<void*>(&library)) == 0,
          "the C library has libdl.so.2");
  std::ifstream file{library->l_name, std::ios::binary};
  return {std::istreambuf_iterator{file}, {}};
}

}  // namespace

void check(std::string_view input) {
  static const std::string original = small_library();
  std::string bytes = original;
  for (; input.size() >= 3; input.remove_prefix(3)) {
    const std::size_t offset = static_cast<unsigned char>(input[0]) + 256U * static_cast<unsigned char>(input[1]);
    bytes[offset % bytes.size()] = input[2];
  }
  const UniqueFd file{::memfd_create("library", 0)};
  require(::write(file.get(), bytes.data(), bytes.size()) > 0, "the library can be written");
  try {
    loader::bind_own_symbols(file.get(), loader::inspect_elf(file.get()), loader::OwnSymbols::all);
    loader::change_names(file.get(), {.needed = {{"libc.so.6", "/copies/libc-1.so"}}, .soname = "/copies/libdl-1.so"});
    const loader::ElfFacts edited = loader::inspect_elf(file.get());
    require(bytes != original || (edited.soname == "/copies/libdl-1.so" && edited.needed.at(0) == "/copies/libc-1.so"),
            "the new names read back");
  } catch (const loader::LoadError&) {
    require(bytes != original, "only a damaged library is refused");
  }
  require(::lseek(file.get(), 0, SEEK_END) < (16 << 20), "editing does not make a small file huge");
}

}  // namespace reeve::fuzz
