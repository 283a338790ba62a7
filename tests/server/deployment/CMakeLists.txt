set(application ${PROJECT_BINARY_DIR}/tests/libraries/observed)
reeve_add_module(observed SOURCES module/observed.cpp APPLICATION ${application})
target_include_directories(observed PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(observed PRIVATE -O0)

reeve_test(deployment THREADED DEPENDS reeve_daemon)
add_dependencies(deployment_test observed reeve)
target_compile_definitions(deployment_test PRIVATE REEVE_PROGRAM="$<TARGET_FILE:reeve>"
                                                   REEVE_OBSERVED_LIBRARY="$<TARGET_FILE:observed>")
