reeve_library(resources PUBLIC reeve_support reeve_threads
              PRIVATE Boost::url OpenSSL::Crypto PkgConfig::libxcrypt PostgreSQL::PostgreSQL SQLite::SQLite3)
