reeve_test(resources THREADED DEPENDS reeve_resources)
target_compile_definitions(resources_test PRIVATE POSTGRES_SCRIPT="${PROJECT_SOURCE_DIR}/tests/support/postgres"
                           NATS_SERVER="${PROJECT_SOURCE_DIR}/build/tools/usr/sbin/nats-server")
