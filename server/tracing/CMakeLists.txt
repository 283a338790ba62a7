reeve_library(tracing PUBLIC reeve_accounts PRIVATE Boost::url)

find_path(REEVE_PROTOZERO_FOLDER protozero/pbf_writer.hpp REQUIRED
          DOC "The folder of protozero's headers, which Debian has in libprotozero-dev")
target_include_directories(reeve_tracing SYSTEM PRIVATE ${REEVE_PROTOZERO_FOLDER} ${ZLIB_INCLUDE_DIRS})  # zlib is loaded on demand
