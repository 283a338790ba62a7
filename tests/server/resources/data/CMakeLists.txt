reeve_test(data THREADED DEPENDS reeve_data)
target_compile_definitions(data_test PRIVATE POSTGRES_SCRIPT="${PROJECT_SOURCE_DIR}/tests/support/postgres")
