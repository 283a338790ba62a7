reeve_test(cluster THREADED DEPENDS reeve_cluster)
target_compile_definitions(cluster_test PRIVATE NATS_SERVER="${PROJECT_SOURCE_DIR}/build/tools/usr/sbin/nats-server")
