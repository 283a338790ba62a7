reeve_test(resources THREADED DEPENDS reeve_resources)
target_compile_definitions(resources_test PRIVATE POSTGRES_SCRIPT="${PROJECT_SOURCE_DIR}/tests/support/postgres")
