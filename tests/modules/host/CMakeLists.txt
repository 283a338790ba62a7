reeve_test(host THREADED DEPENDS reeve_host)
add_dependencies(host_test reeve-host)
target_compile_definitions(host_test PRIVATE REEVE_HOST_PROGRAM="$<TARGET_FILE:reeve-host>"
                                             REEVE_TRIAL_PROGRAM="$<TARGET_FILE:reeve-host>"
                                             REEVE_SDK_INCLUDE="${PROJECT_SOURCE_DIR}/modules/sdk/include")
