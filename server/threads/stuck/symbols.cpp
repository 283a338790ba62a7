#include "server/threads/stuck/symbols.hpp"

#include <fcntl.h>
#include <gelf.h>

#include <cerrno>
#include <filesystem>
#include <map>
#include <memory>

#include <boost/core/demangle.hpp>
#include <fmt/core.h>

#include "server/support/unique_fd.hpp"

namespace reeve::threads {
namespace {

struct CodeLocation {
  std::string file;
  std::uintptr_t offset = 0;
  std::string function = "?";
};

constexpr const char* own_program = "/proc/self/exe";

void name_functions(const std::string& file, const std::vector<CodeLocation*>& locations) {
  const UniqueFd fd{::open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  if (!fd) return;
  const std::unique_ptr<Elf, int (*)(Elf*)> elf{elf_begin(fd.get(), ELF_C_READ_MMAP, nullptr), elf_end};

  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr) continue;
    if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) continue;
    Elf_Data* table = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(table, index, &symbol) != nullptr; ++index) {
      if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      for (CodeLocation* location : locations) {
        if (location->offset - symbol.st_value >= symbol.st_size) continue;
        if (const char* name = elf_strptr(elf.get(), header.sh_link, symbol.st_name)) location->function = name;
      }
    }
  }
}

std::vector<std::string> describe_locations(std::vector<CodeLocation>& locations) {
  [[maybe_unused]] static const unsigned initialised = elf_version(EV_CURRENT);

  std::map<std::string, std::vector<CodeLocation*>> by_file;
  for (CodeLocation& location : locations) by_file[location.file].push_back(&location);
  for (const auto& [file, in_file] : by_file) name_functions(file, in_file);

  std::vector<std::string> lines;
  for (const CodeLocation& location : locations) {
    const std::filesystem::path file = location.file == own_program ? program_invocation_name : location.file;
    // A C name such as "f" would be taken for a type.
    const bool mangled = location.function.starts_with("_Z");
    lines.push_back(fmt::format("{} in {}+{:#x}",
                                mangled ? boost::core::demangle(location.function.c_str()) : location.function,
                                file.filename().string(), location.offset));
  }
  return lines;
}

}  // namespace

std::vector<std::string> describe_frames(const StackFrames& frames) {
  std::vector<CodeLocation> locations;
  for (const auto& [file, offset] : frames)
    locations.push_back({.file = file.empty() ? own_program : file, .offset = offset});
  return describe_locations(locations);
}

}  // namespace reeve::threads
