#include "modules/loader/elf_file.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <sstream>
#include <string_view>

#include <reeve/abi.h>

#include "modules/loader/load_error.hpp"

// This program's own header, which the linker provides.
extern "C" const ElfW(Ehdr) __ehdr_start;

namespace reeve::loader {
namespace {

/// An imported symbol with one of these prefixes means POSIX or C threads, std::thread (which std::jthread and
/// std::async use), or OpenMP.
constexpr std::array<std::string_view, 5> thread_starters{
    "pthread_create", "thrd_create", "_ZNSt6thread15_M_start_thread", "GOMP_parallel", "__kmpc_fork_call"};

template <typename Result>
Result* checked(Result* result) {
  if (result == nullptr) throw LoadError{std::string{"it is damaged: "} + ::elf_errmsg(-1)};
  return result;
}

void require_bytes(std::uint64_t offset, std::uint64_t size, std::uint64_t file_size) {
  if (offset > file_size || size > file_size - offset) {
    throw LoadError{"it is truncated: it has " + std::to_string(file_size) + " bytes and needs at least " +
                    std::to_string(offset + size)};
  }
}

// The header is read without libelf, because libelf's errors do not tell a truncated file from a foreign one.
void check_header(int fd, std::uint64_t file_size) {
  ElfW(Ehdr) header{};
  if (::pread(fd, &header, sizeof header, 0) < 0) throw_system_failure("cannot read it");
  if (file_size == 0) throw LoadError{"it is empty"};
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) throw LoadError{"it is not an ELF shared library"};
  require_bytes(0, sizeof header, file_size);
  if (header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] ||
      header.e_ident[EI_DATA] != __ehdr_start.e_ident[EI_DATA] || header.e_machine != __ehdr_start.e_machine) {
    throw LoadError{"it was built for another kind of machine than this server"};
  }
  if (header.e_type != ET_DYN) throw LoadError{"it is not a shared library; link it with -shared"};
  require_bytes(header.e_phoff, std::uint64_t{header.e_phnum} * header.e_phentsize, file_size);
  require_bytes(header.e_shoff, std::uint64_t{header.e_shnum} * header.e_shentsize, file_size);
  if (header.e_shoff == 0) throw LoadError{"it has no section table, which is needed to check it"};
}

void check_segments(Elf* elf, std::uint64_t file_size) {
  GElf_Phdr segment{};
  for (int index = 0; ::gelf_getphdr(elf, index, &segment) != nullptr; ++index) {
    require_bytes(segment.p_offset, segment.p_filesz, file_size);
  }
}

void read_symbols(Elf* elf, Elf_Data* data, const GElf_Shdr& section, ElfFacts& facts) {
  GElf_Sym symbol{};
  for (int index = 0; ::gelf_getsym(data, index, &symbol) != nullptr; ++index) {
    const std::string_view name = checked(::elf_strptr(elf, section.sh_link, symbol.st_name));
    if (symbol.st_shndx != SHN_UNDEF) {
      facts.exports_entry |= name == REEVE_ENTRY_SYMBOL;
    } else {
      facts.imports.emplace_back(name);
    }
  }
}

void append_folders(const std::string& search_path, std::vector<std::string>& folders) {
  std::istringstream rest{search_path};
  for (std::string folder; std::getline(rest, folder, ':');) folders.push_back(folder);
}

void read_dynamic(Elf* elf, Elf_Data* data, const GElf_Shdr& section, ElfFacts& facts) {
  GElf_Dyn entry{};
  const auto text = [&] { return checked(::elf_strptr(elf, section.sh_link, entry.d_un.d_val)); };
  for (int index = 0; ::gelf_getdyn(data, index, &entry) != nullptr && entry.d_tag != DT_NULL; ++index) {
    if (entry.d_tag == DT_NEEDED) facts.needed.emplace_back(text());
    if (entry.d_tag == DT_SONAME) facts.soname = text();
    if (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH) append_folders(text(), facts.run_path);
    if (entry.d_tag == DT_FLAGS_1) facts.is_nodelete = (entry.d_un.d_val & DF_1_NODELETE) != 0;
  }
}

}  // namespace

bool ElfFacts::imports_with_prefix(std::string_view prefix) const {
  return std::ranges::any_of(imports, [&](const std::string& name) { return name.starts_with(prefix); });
}

bool ElfFacts::starts_threads() const {
  return std::ranges::any_of(thread_starters, [this](std::string_view prefix) { return imports_with_prefix(prefix); });
}

UniqueFd open_regular(const std::filesystem::path& file) {
  std::error_code error;
  if (!is_regular_file(file, error) && !error) throw LoadError{"it is not a file"};
  return checked_fd(::open(file.c_str(), O_RDONLY | O_CLOEXEC), "cannot read it");
}

ElfFacts inspect_elf(int fd) {
  struct stat status{};
  if (::fstat(fd, &status) != 0) throw_system_failure("cannot read it");
  check_header(fd, status.st_size);

  [[maybe_unused]] static const unsigned initialised = ::elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&::elf_end)> elf{checked(::elf_begin(fd, ELF_C_READ, nullptr)), &::elf_end};
  check_segments(elf.get(), status.st_size);

  ElfFacts facts;
  for (Elf_Scn* next = ::elf_nextscn(elf.get(), nullptr); next != nullptr; next = ::elf_nextscn(elf.get(), next)) {
    GElf_Shdr section{};
    checked(::gelf_getshdr(next, &section));
    if (section.sh_type == SHT_DYNSYM) read_symbols(elf.get(), checked(::elf_getdata(next, nullptr)), section, facts);
    if (section.sh_type == SHT_DYNAMIC) read_dynamic(elf.get(), checked(::elf_getdata(next, nullptr)), section, facts);
  }
  return facts;
}

}  // namespace reeve::loader
