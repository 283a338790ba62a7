reeve_library(resources PUBLIC reeve_support reeve_threads
              PRIVATE reeve_sdk Boost::json Boost::url OpenSSL::Crypto PkgConfig::libnats PkgConfig::libxcrypt
                      PostgreSQL::PostgreSQL SQLite::SQLite3)
