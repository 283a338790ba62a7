set(application ${PROJECT_BINARY_DIR}/tests/libraries/observed)
reeve_add_module(observed SOURCES module/observed.cpp APPLICATION ${application})
target_include_directories(observed PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(observed PRIVATE -O0)

add_library(reeve_in_process_server STATIC fixture/in_process_server.cpp)
target_link_libraries(reeve_in_process_server PUBLIC reeve_daemon GTest::gmock)
target_compile_options(reeve_in_process_server PRIVATE -O0)
target_compile_definitions(reeve_in_process_server PUBLIC REEVE_PROGRAM="$<TARGET_FILE:reeve>"
                                                          REEVE_OBSERVED_LIBRARY="$<TARGET_FILE:observed>")
add_dependencies(reeve_in_process_server observed reeve)

reeve_test(deployment THREADED DEPENDS reeve_in_process_server)
