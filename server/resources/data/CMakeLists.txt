reeve_library(data PUBLIC reeve_accounts reeve_threads PRIVATE reeve_descriptors reeve_sqlite Boost::url OpenSSL::SSL SQLite::SQLite3)
target_include_directories(reeve_data SYSTEM PRIVATE ${PostgreSQL_INCLUDE_DIRS})  # libpq is loaded on demand
