#include "server/deployment/store/archive_damage.hpp"

#include <zlib.h>

#include <algorithm>
#include <fstream>
#include <memory>
#include <string_view>
#include <vector>

#include <boost/endian/conversion.hpp>

#include "server/support/errors.hpp"
#include "server/support/on_demand.hpp"

namespace reeve::deployment {
namespace {

constexpr std::uint64_t tar_block = 512;
/// tar pads an archive to a whole record, which is 10 KiB by default.
constexpr std::uint64_t most_padding = std::uint64_t{16} << 20U;

struct Zlib {
  static constexpr const char* file = "libz.so.1";

  REEVE_ON_DEMAND(file, gzclose);
  REEVE_ON_DEMAND(file, gzerror);
  REEVE_ON_DEMAND(file, gzopen);
  REEVE_ON_DEMAND(file, gzread);
};

std::string read_at(std::ifstream& input, std::uint64_t offset, std::uint64_t size) {
  std::string bytes(size, '\0');
  input.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

}  // namespace

std::string find_tar_damage(const std::filesystem::path& file, std::uint64_t entries_end) {
  static const Zlib zlib;
  // zlib passes a file that is not compressed through as it is.
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> input{zlib.gzopen(file.c_str(), "rbe"), zlib.gzclose};
  if (!input) throw_errno("cannot read " + file.string());

  std::vector<char> buffer(std::size_t{256} << 10U);
  const auto read = [&] { return zlib.gzread(input.get(), buffer.data(), static_cast<unsigned>(buffer.size())); };
  std::uint64_t offset = 0;
  for (int size = read(); size > 0; size = read()) {
    std::string_view after_entries{buffer.data(), static_cast<std::size_t>(size)};
    if (offset < entries_end) after_entries.remove_prefix(std::min<std::uint64_t>(entries_end - offset, size));
    offset += size;
    if (after_entries.find_first_not_of('\0') != std::string_view::npos) return "it has data after its end mark";
    if (offset > entries_end + most_padding) return "it has over 16 MiB of padding after its end mark";
  }

  int error = Z_OK;
  zlib.gzerror(input.get(), &error);
  if (error == Z_ERRNO) throw_errno("cannot read " + file.string());
  if (error != Z_OK && error != Z_BUF_ERROR) return "it is damaged: the compressed data does not match its checksum";
  if (error == Z_BUF_ERROR || offset < entries_end + tar_block) return "it is cut short";
  return {};
}

/// The record that ends a zip gives the directory's size and offset, and the directory ends where that record begins.
std::string find_zip_damage(const std::filesystem::path& file) {
  constexpr std::uint64_t end_record_size = 22;
  constexpr std::uint64_t longest_comment = 65'535;
  constexpr std::uint64_t zip64_locator_size = 20;
  const std::uint64_t size = file_size(file);
  const std::uint64_t tail_start = size - std::min(size, zip64_locator_size + end_record_size + longest_comment);
  std::ifstream input{file, std::ios::binary};
  const std::string signature = read_at(input, 0, 4);
  const std::string tail = read_at(input, tail_start, size - tail_start);
  if (!input) throw_errno("cannot read " + file.string());
  // The offsets in a zip that has a launch script in front of it may or may not count that script.
  if (signature != "PK\3\4") return {};

  const std::size_t end_record =
      tail.rfind("PK\5\6", tail.size() - std::min<std::size_t>(tail.size(), end_record_size));
  if (end_record == std::string::npos || end_record + end_record_size > tail.size()) return "it is cut short";
  const bool is_zip64 = end_record >= zip64_locator_size && tail.substr(end_record - zip64_locator_size, 4) == "PK\6\7";
  const auto field = [&](std::size_t offset) -> std::uint64_t {
    return boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(&tail[end_record + offset]));
  };
  const std::uint64_t directory_end = field(12) + field(16);
  return is_zip64 || directory_end == tail_start + end_record ? "" : "it is cut short";
}

}  // namespace reeve::deployment
