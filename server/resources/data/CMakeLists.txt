reeve_library(data PUBLIC reeve_accounts reeve_descriptors reeve_metrics reeve_threads reeve_tracing PRIVATE reeve_sqlite Boost::url OpenSSL::SSL SQLite::SQLite3)
target_include_directories(reeve_data SYSTEM PRIVATE ${PostgreSQL_INCLUDE_DIRS})  # libpq is loaded on demand
