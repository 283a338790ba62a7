#include "server/deployment/store/archive_reader.hpp"

#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "server/deployment/store/archive_damage.hpp"

namespace reeve::deployment {

ArchiveReader::ArchiveReader(std::filesystem::path file) : file_(std::move(file)) {
  constexpr std::size_t read_size = std::size_t{256} << 10U;
  libarchive().archive_read_support_format_zip_seekable(archive_.get());
  libarchive().archive_read_support_format_tar(archive_.get());
  libarchive().archive_read_support_filter_gzip(archive_.get());
  check(libarchive().archive_read_open_filename(archive_.get(), file_.c_str(), read_size));
}

archive_entry* ArchiveReader::next() {
  archive_entry* entry = nullptr;
  return check(libarchive().archive_read_next_header(archive_.get(), &entry)) == ARCHIVE_EOF ? nullptr : entry;
}

la_ssize_t ArchiveReader::read(std::vector<char>& buffer) {
  return check(libarchive().archive_read_data(archive_.get(), buffer.data(), buffer.size()));
}

void ArchiveReader::verify_whole() const {
  const bool is_tar = (libarchive().archive_format(archive_.get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
  const std::string damage = is_tar ? find_tar_damage(file_, libarchive().archive_read_header_position(archive_.get()))
                                    : find_zip_damage(file_);
  if (!damage.empty()) fail(damage);
}

void ArchiveReader::fail(std::string_view cause) const {
  throw std::runtime_error{fmt::format("cannot unpack {}: {}", file_.filename().string(), cause)};
}

la_ssize_t ArchiveReader::check(la_ssize_t result) const {
  if (result >= 0) return result;
  const char* cause = libarchive().archive_error_string(archive_.get());
  fail(cause != nullptr ? cause : "it is cut short");
}

}  // namespace reeve::deployment
