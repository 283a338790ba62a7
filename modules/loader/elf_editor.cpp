#include "modules/loader/elf_editor.hpp"

#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "modules/loader/load_error.hpp"

namespace reeve::loader {
namespace {

using Section = ElfW(Shdr);
using Segment = ElfW(Phdr);

/// The file, read and written as this machine's own ELF structures.
class EditedFile {
 public:
  explicit EditedFile(int fd)
      : fd_(fd),
        size_(::lseek(fd, 0, SEEK_END)),
        header(read<ElfW(Ehdr)>(0, 1).front()),
        sections(read<Section>(header.e_shoff, header.e_shnum)) {}

  std::uint64_t size() const { return size_; }

  template <typename Item>
  std::vector<Item> read(std::uint64_t offset, std::uint64_t count) const {
    if (offset > size_ || count > (size_ - offset) / sizeof(Item)) throw LoadError{"it is damaged: a table is cut off"};
    std::vector<Item> items(count);
    if (::pread(fd_, items.data(), count * sizeof(Item), static_cast<off_t>(offset)) < 0) {
      throw_system_failure("cannot read its copy");
    }
    return items;
  }

  template <typename Item>
  std::vector<Item> read(const Section& section) const {
    return read<Item>(section.sh_offset, section.sh_size / sizeof(Item));
  }

  template <typename Items>
  void write(std::uint64_t offset, const Items& items) const {
    for (std::span<const std::byte> rest = std::as_bytes(std::span{items}); !rest.empty();) {
      const ssize_t written = ::pwrite(fd_, rest.data(), rest.size(), static_cast<off_t>(offset));
      if (written < 0) throw_system_failure("cannot write its copy");
      rest = rest.subspan(written);
      offset += written;
    }
  }

  /// Null if there is none.
  const Section* find(std::uint32_t type) const {
    const auto found = std::ranges::find(sections, type, &Section::sh_type);
    return found != sections.end() ? &*found : nullptr;
  }

  /// The string table of `section`.
  Section& strings_of(const Section& section) {
    if (section.sh_link >= sections.size()) throw LoadError{"it is damaged: a section has no string table"};
    return sections[section.sh_link];
  }

 private:
  const int fd_;
  const std::uint64_t size_;

 public:
  ElfW(Ehdr) header;
  std::vector<Section> sections;
};

class StringTable {
 public:
  explicit StringTable(const std::vector<char>& table) : bytes_(table.begin(), table.end()) {}

  const std::string& bytes() const { return bytes_; }

  std::string_view at(std::uint64_t offset) const { return offset < bytes_.size() ? &bytes_[offset] : ""; }

  /// Returns the offset of the new string.
  std::uint32_t add(const std::string& text) {
    const auto offset = static_cast<std::uint32_t>(bytes_.size());
    bytes_.append(text).push_back('\0');
    return offset;
  }

 private:
  std::string bytes_;
};

bool has_any_prefix(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

bool is_allocator_symbol(std::string_view name) {
  constexpr std::array<std::string_view, 11> of_c{"malloc",  "calloc",         "realloc",           "reallocarray",
                                                  "free",    "posix_memalign", "memalign",          "valloc",
                                                  "pvalloc", "aligned_alloc",  "malloc_usable_size"};
  return std::ranges::find(of_c, name) != of_c.end() || has_any_prefix(name, {"_Znw", "_Zna", "_Zdl", "_Zda"});
}

/// A static member of a standard template, of which the shared C++ runtime expects there to be only one.
bool is_standard_library_data(const ElfW(Sym) & symbol, std::string_view name) {
  return ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && has_any_prefix(name, {"_ZNSt", "_ZNSs", "_ZNSb"});
}

/// The requirements for symbol versions name each needed library again, and the dynamic linker compares the names.
void rename_in_version_needs(const EditedFile& file, const NameChanges& changes, StringTable& strings) {
  const Section* section = file.find(SHT_GNU_verneed);
  if (section == nullptr) return;
  for (std::uint64_t offset = section->sh_offset;;) {
    auto needs = file.read<ElfW(Verneed)>(offset, 1);
    ElfW(Verneed)& need = needs.front();
    if (const auto found = changes.needed.find(std::string{strings.at(need.vn_file)}); found != changes.needed.end()) {
      need.vn_file = strings.add(found->second);
      file.write(offset, needs);
    }
    if (need.vn_next == 0) return;
    offset += need.vn_next;
  }
}

/// Neither the string table nor the table of segments has room to grow. So this appends a segment to the file that
/// holds a new copy of both, and points `string_section` and the file's header at them.
void append_string_segment(EditedFile& file, const StringTable& strings, Section& string_section) {
  constexpr std::uint64_t largest_page = std::uint64_t{64} << 10U;
  const auto round_up = [](std::uint64_t value) { return (value / largest_page + 1) * largest_page; };

  auto segments = file.read<Segment>(file.header.e_phoff, file.header.e_phnum);
  std::uint64_t end_in_memory = 0;
  for (const Segment& segment : segments) {
    if (segment.p_type == PT_LOAD) end_in_memory = std::max(end_in_memory, segment.p_vaddr + segment.p_memsz);
  }
  const std::uint64_t offset = round_up(file.size());
  const std::uint64_t address = round_up(end_in_memory);
  const std::uint64_t table_size = (segments.size() + 1) * sizeof(Segment);
  const auto place = [&](Segment& segment, std::uint64_t size) {
    segment.p_offset = offset;
    segment.p_vaddr = segment.p_paddr = address;
    segment.p_filesz = segment.p_memsz = size;
  };
  place(segments.emplace_back(Segment{.p_type = PT_LOAD, .p_flags = PF_R, .p_align = largest_page}),
        table_size + strings.bytes().size());
  for (Segment& segment : segments) {
    if (segment.p_type == PT_PHDR) place(segment, table_size);
  }
  file.write(offset, segments);
  file.write(offset + table_size, strings.bytes());

  string_section.sh_offset = offset + table_size;
  string_section.sh_addr = address + table_size;
  string_section.sh_size = strings.bytes().size();
  file.write(file.header.e_shoff, file.sections);
  file.header.e_phoff = offset;
  ++file.header.e_phnum;
  file.write(0, std::array{file.header});
}

}  // namespace

void bind_own_symbols(int fd, const ElfFacts& facts, OwnSymbols which) {
  EditedFile file{fd};
  const Section* section = file.find(SHT_DYNSYM);
  if (section == nullptr) return;
  const StringTable names{file.read<char>(file.strings_of(*section))};
  const bool shares_runtime =
      std::ranges::any_of(facts.needed, [](const std::string& name) { return name.starts_with("libstdc++.so"); });

  auto symbols = file.read<ElfW(Sym)>(*section);
  for (ElfW(Sym) & symbol : symbols) {
    if (ELF64_ST_BIND(symbol.st_info) == STB_GNU_UNIQUE) {
      symbol.st_info = static_cast<unsigned char>(ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(symbol.st_info)));
    }
    if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_VISIBILITY(symbol.st_other) != STV_DEFAULT) continue;
    if (which == OwnSymbols::strong && ELF64_ST_BIND(symbol.st_info) == STB_WEAK) continue;
    const std::string_view name = names.at(symbol.st_name);
    if (is_allocator_symbol(name) || (shares_runtime && is_standard_library_data(symbol, name))) continue;
    symbol.st_other |= STV_PROTECTED;
  }
  file.write(section->sh_offset, symbols);
}

void change_names(int fd, const NameChanges& changes) {
  if (changes.needed.empty() && !changes.soname && !changes.run_path) return;
  EditedFile file{fd};
  const Section* dynamic = file.find(SHT_DYNAMIC);
  if (dynamic == nullptr) return;
  Section& string_section = file.strings_of(*dynamic);
  StringTable strings{file.read<char>(string_section)};

  auto entries = file.read<ElfW(Dyn)>(*dynamic);
  for (ElfW(Dyn) & entry : entries) {
    auto& value = entry.d_un.d_val;
    if (entry.d_tag == DT_NEEDED) {
      const auto found = changes.needed.find(std::string{strings.at(value)});
      if (found != changes.needed.end()) value = strings.add(found->second);
    }
    if (entry.d_tag == DT_SONAME && changes.soname) value = strings.add(*changes.soname);
    if ((entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH) && changes.run_path)
      value = strings.add(*changes.run_path);
  }
  rename_in_version_needs(file, changes, strings);
  append_string_segment(file, strings, string_section);
  for (ElfW(Dyn) & entry : entries) {
    if (entry.d_tag == DT_STRTAB) entry.d_un.d_ptr = string_section.sh_addr;
    if (entry.d_tag == DT_STRSZ) entry.d_un.d_val = string_section.sh_size;
  }
  file.write(dynamic->sh_offset, entries);
}

}  // namespace reeve::loader
