reeve_test(data THREADED DEPENDS reeve_data SQLite::SQLite3)
target_compile_definitions(data_test PRIVATE POSTGRES_SCRIPT="${PROJECT_SOURCE_DIR}/tests/support/postgres")
target_include_directories(data_test SYSTEM PRIVATE ${PostgreSQL_INCLUDE_DIRS})
