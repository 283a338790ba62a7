// The functions of libarchive that unpacking uses.
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "server/support/on_demand.hpp"

namespace reeve::deployment {

struct Libarchive {
  static constexpr const char* file = "libarchive.so.13";

  REEVE_ON_DEMAND(file, archive_entry_filetype);
  REEVE_ON_DEMAND(file, archive_entry_hardlink);
  REEVE_ON_DEMAND(file, archive_entry_pathname);
  REEVE_ON_DEMAND(file, archive_entry_size);
  REEVE_ON_DEMAND(file, archive_error_string);
  REEVE_ON_DEMAND(file, archive_format);
  REEVE_ON_DEMAND(file, archive_read_data);
  REEVE_ON_DEMAND(file, archive_read_free);
  REEVE_ON_DEMAND(file, archive_read_header_position);
  REEVE_ON_DEMAND(file, archive_read_new);
  REEVE_ON_DEMAND(file, archive_read_next_header);
  REEVE_ON_DEMAND(file, archive_read_open_filename);
  REEVE_ON_DEMAND(file, archive_read_support_filter_gzip);
  REEVE_ON_DEMAND(file, archive_read_support_format_tar);
  REEVE_ON_DEMAND(file, archive_read_support_format_zip_seekable);
};

/// Throws std::runtime_error if the library cannot be loaded.
inline const Libarchive& libarchive() {
  static const Libarchive functions;
  return functions;
}

}  // namespace reeve::deployment
