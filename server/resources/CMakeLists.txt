reeve_library(resources PUBLIC reeve_support reeve_threads
              PRIVATE reeve_descriptors reeve_sdk Boost::json Boost::url OpenSSL::Crypto PkgConfig::libnats
                      PkgConfig::libxcrypt SQLite::SQLite3)
target_include_directories(reeve_resources SYSTEM PRIVATE ${PostgreSQL_INCLUDE_DIRS})  # libpq is loaded on demand
