add_executable(queue_bench queue_bench.cpp)
target_link_libraries(queue_bench PRIVATE reeve_resources)
set_target_properties(queue_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

reeve_add_module(sleeper SOURCES sleeper.cpp APPLICATION ${PROJECT_BINARY_DIR}/tests/libraries/sleeper)
